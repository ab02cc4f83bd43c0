"""Files as people save them: finding them, finding the table in each, and scanning it."""
