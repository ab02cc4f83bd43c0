"""Who converts, and why did it change?"""
