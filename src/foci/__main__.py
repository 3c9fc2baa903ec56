from foci.cli import main

main()
