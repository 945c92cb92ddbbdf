from hebbit.cli.main import main

main()
