from termnmt_cli.main import main

main(prog_name="termnmt")
