"""Many requests at once. Each answer is saved as it arrives, and each row fails alone."""

from collections.abc import Generator, Mapping
from contextvars import copy_context
from multiprocessing.pool import ThreadPool  # whose threads, being daemons, never delay an exit
from typing import Any

from zhaiyao.errors import log
from zhaiyao.i18n import _
from zhaiyao.inference.llm.answers import Answer, Answers
from zhaiyao.inference.llm.client import ChatClient, Failure, Fault
from zhaiyao.inference.llm.prompts import Prompt

# Most of this is room to reason in. Some servers count it against the context, so a prompt that
# was too long is sent again with less.
_MAX_TOKENS, _FEWER_TOKENS = 4096, 512
_PROBE = {"messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 16}


def ask_all(
    client: ChatClient,
    prompts: Mapping[str, Prompt],
    parameters: Mapping[str, Any],
    answers: Answers,
    concurrency: int,
) -> Generator[tuple[str, Answer | Failure], None, None]:
    """Yield each prompt's key with its answer or its failure, in the order of their arrival.

    A failure that is the service's and not one row's is raised. However this ends, it first waits
    for the requests that are under way, as they will be charged for.
    """
    context = copy_context()  # the user's language, for an error in saving

    def ask(key: str) -> tuple[str, Answer | Failure]:
        try:
            answer = _ask(client, prompts[key], parameters)
            if isinstance(answer, Answer):
                context.copy().run(answers.put, key, answer)
        except BaseException:
            client.stop.set()
            raise
        return key, answer

    pool = ThreadPool(min(concurrency, len(prompts)))
    try:
        for key, answer in pool.imap_unordered(ask, prompts):
            if not (isinstance(answer, Failure) and answer.fault is Fault.STOPPED):
                yield key, answer
    except KeyboardInterrupt:
        client.stop.set()
        log.warning(_("Waiting for the replies that are on their way. Ctrl-C gives them up."))
        raise
    finally:
        client.stop.set()
        pool.close()
        pool.join()
        client.close()


def _ask(client: ChatClient, prompt: Prompt, parameters: Mapping[str, Any]) -> Answer | Failure:
    """Return a row's answer or its own failure, and raise any failure of the whole service."""
    try:
        return _ask_within_context(client, prompt, parameters)
    except Failure as failure:
        if failure.is_fatal:
            raise
        if failure.fault in (Fault.TOO_LONG, Fault.STOPPED):
            return failure
        try:
            client.complete(_PROBE)  # if even this fails, the row was not to blame
        except Failure as second:
            if second.fault is not Fault.STOPPED:
                raise
        return failure


def _ask_within_context(
    client: ChatClient, prompt: Prompt, parameters: Mapping[str, Any]
) -> Answer:
    for attempt in prompt, *prompt.shorter():
        limit = _MAX_TOKENS if attempt is prompt else _FEWER_TOKENS
        try:
            reply = client.complete(
                {"messages": attempt.messages, "max_tokens": limit, **parameters}
            )
            return Answer(reply, source_is_cut=attempt.text != prompt.text)
        except Failure as failure:
            if failure.fault is not Fault.TOO_LONG:
                raise
    raise Failure(Fault.TOO_LONG)
