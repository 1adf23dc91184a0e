from smds_cli.cli import main

main()
