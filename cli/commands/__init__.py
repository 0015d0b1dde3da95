"""One module for each subcommand, found by its name.

The first line of its docstring is the command's help. `add_arguments(parser)` declares its options, and `run(args)`
does its work and may return an exit status. A module that sets `PASSES_ARGUMENTS = True` gets those that it did not
declare in `args.arguments`. `armlet.cli.options` has the options that commands share:

    with options.machine(args) as machine:  # this one, --board or --ssh
        result = machine.call(library_function, args.model, inputs, options.settings(args, machine.settings))
"""
