"""The entry point: the list of commands, and the exit status for each kind of error."""

import io
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cyclopts import App, CycloptsError, Parameter

import zhaiyao
from zhaiyao.cli.language import check_language, language_chosen, split_language
from zhaiyao.cli.terminal import logging_to_stderr, say, silenced
from zhaiyao.distributed.launch import rank_and_world_size
from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _, join_sentences
from zhaiyao.interrupts import Terminated, raising_on_termination, saved_note
from zhaiyao.text.lines import as_command

# Each is `cli/commands/NAME.py`. It is imported only when it is run, so `--help` is quick.
COMMANDS = {
    "demo": N_("Train on a synthetic sample of Chinese notes, and show summaries and scores."),
    "app": N_("Open the workbench in a browser: from a sheet to checked summaries."),
    "fill": N_(
        "Learn from the rows that have a summary, and write one for each row that has "
        "none.\n\nCorrect some of the predictions, or mark them in the `checked` column, and run "
        "it again on that file: it learns from those, and refreshes the others. With no budget, it "
        "trains for four minutes at most. With no summaries to learn from, the starter model "
        "writes them."
    ),
    "check": N_("Describe a table, and list what is wrong with it, before training on it."),
    "train": N_(
        "Train a summarizer or a translator on a table, or a language model on a "
        "text.\n\nWith no budget, training stops when more of it would not help."
    ),
    "evaluate": N_("Score a model on a table beside baselines, or a language model on a text."),
    "compare": N_("Compare trained models: their settings, scores, outputs and loss curves."),
    "predict": N_("Summarize, translate or continue each row of a table, or a text."),
    "generate": N_("Continue a text with a language model."),
    "serve": N_("Serve a model as a web page and an HTTP API."),
    "export": N_("Write a model as ONNX, so that it starts at once and runs without torch."),
    "score": N_("Score a text file of outputs against line-aligned files of references."),
    "split": N_("Split a table into a training file and a test file that share no text."),
    "tokens": N_(
        "List a model's vocabulary, or show how it splits a text: one quoted token a line."
    ),
    "cache": N_(
        "Show where the text and tokens of large training files are kept, and how much that is."
    ),
}

_URL_SECRETS = re.compile(r"(?<=//).*(?=@)|(?<=\?).*")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    _configure_output_encoding()
    arguments = sys.argv[1:] if arguments is None else arguments
    chosen, others = split_language(arguments)
    with language_chosen(chosen):
        return _run(others, chosen)


def _run(arguments: Sequence[str], language: str | None) -> int:
    quiet = rank_and_world_size()[0] > 0  # under torchrun, only rank 0 prints
    try:
        with raising_on_termination(), logging_to_stderr(), silenced(quiet):
            check_language(language)
            _check_supports_torchrun(arguments)
            _app(arguments)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has closed the pipe. Python flushes once more when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        _say_error(InputError(_("This needs torch. Without it, only exported models run.")))
        return 2
    except (InputError, CycloptsError, OSError) as error:
        _say_error(error)
        _offer_to_resume(error, arguments, language)
        return 2
    except KeyboardInterrupt as error:
        with silenced(quiet):
            say(_("Interrupted."))
            _offer_to_resume(error, arguments, language)
        return 128 + (error.args[0] if isinstance(error, Terminated) else signal.SIGINT)
    return 0


def _say_error(error: Exception) -> None:
    from zhaiyao.cli.mistakes import explain  # a run with no error does not import it

    say(_("Error: {message}", message=explain(error)), "red")


def _check_supports_torchrun(arguments: Sequence[str]) -> None:
    if rank_and_world_size()[1] > 1 and not set(arguments[:1]) & {"train", "predict", "fill"}:
        raise InputError(
            _("Only train, predict and fill can run in several processes. Leave out torchrun.")
        )


def _offer_to_resume(error: BaseException, arguments: Sequence[str], language: str | None) -> None:
    if note := saved_note(error):
        words = ["zhaiyao", *(["--lang", language] if language else []), *arguments]
        if arguments[0] != "predict" and "--resume" not in words:  # predict resumes by itself
            words.append("--resume")
        if rank_and_world_size()[1] > 1:
            say(join_sentences(note, _("To resume, by itself or after torchrun ... -m:")))
        else:
            say(join_sentences(note, _("To resume:")))
        say(as_command(list(_masked(words))), "bold")


def _masked(words: Sequence[str]) -> Iterator[str]:
    """Yield a command's words, with *** for any password and query in `--llm-url`."""
    for previous, word in pairwise(["", *words]):
        is_url = previous == "--llm-url" or word.startswith("--llm-url=")
        yield _URL_SECRETS.sub("***", word) if is_url else word


def _configure_output_encoding() -> None:
    """Files and pipes get UTF-8, and a console gets escapes for the characters that it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="backslashreplace")


def _app(arguments: Sequence[str]) -> App:
    app = App(
        name="zhaiyao",
        help=_("From a spreadsheet of texts and their summaries to a summarizer, on a CPU."),
        help_format="plaintext",
        version=zhaiyao.__version__,
        default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_none",
    )
    if {*app.help_flags} & {*arguments} or not COMMANDS.keys() & arguments[:1]:
        from zhaiyao.cli.help import TranslatingFormatter  # only help pays for the import

        app.help_formatter = TranslatingFormatter()
    for order, (name, summary) in enumerate(COMMANDS.items()):
        app.command(
            f"zhaiyao.cli.commands.{name}:{name}", name=name, help=_(summary), sort_key=order
        )
    return app
