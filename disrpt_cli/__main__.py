from disrpt_cli.commands.app import main

main()
