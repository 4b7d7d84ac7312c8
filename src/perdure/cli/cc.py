import os

import click

from perdure.errors import Exit


@click.command("cc", context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.help_option("--help")
@click.option("--print-include", is_flag=True, help="Print the folder that has <perdure/pm.h>.")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(print_include: bool, arguments: tuple[str, ...]) -> Exit:
    """Compile and link C as usual, with line numbers and with <perdure/pm.h> on the path.

    `perdure crash` takes any build, so this is only a convenience.
    The ARGUMENTS go to the compiler, which is `cc` unless PERDURE_CC names another:

    \b
        make CC='perdure cc'
        CC='perdure cc' cmake -B build
    """
    from perdure.crash import compiler

    if print_include:
        click.echo(compiler.INCLUDE)
    else:
        line = compiler.wrapped(arguments)
        os.execv(line[0], line)
    return Exit.OK
