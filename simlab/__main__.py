from simlab.cli.app import main

main()
