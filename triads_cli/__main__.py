from triads_cli.cli import main

main()
