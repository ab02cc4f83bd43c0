from sqlkpi.cli.main import main

main()
