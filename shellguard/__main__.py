from shellguard.cli.entry import main

main()
