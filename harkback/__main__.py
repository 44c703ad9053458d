from harkback.interfaces.cli import main

main()
