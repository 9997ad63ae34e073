"""A chat model as a `Predictor`."""

import copy
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import Any, Self

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.pairs import Pair, evenly_spaced
from zhaiyao.data.rows import read_rows
from zhaiyao.errors import InputError, import_extra, log
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.inference.jobs import DecodeFunction, DecodeJob, DecodeResult, Outputs
from zhaiyao.inference.journal import Journal
from zhaiyao.inference.llm.answers import Answer, Answers, digest
from zhaiyao.inference.llm.asking import ask_all
from zhaiyao.inference.llm.client import ChatClient, Failure, Fault, explain
from zhaiyao.inference.llm.options import (
    DEFAULT_CONCURRENCY,
    DEFAULT_TIMEOUT,
    NO_EXAMPLES,
    Endpoint,
    LLMOptions,
)
from zhaiyao.inference.llm.prompts import Prompt, Prompter
from zhaiyao.inference.llm.replies import read_reply
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Prediction, Reason, Sending
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table
from zhaiyao.text.units import choose_unit, count_units

_MAX_EXAMPLE_ROWS = 5000  # labelled rows that are searched for examples

_SUPPORTED_OPTIONS = "temperature top_p seed min_length max_length keep ban batch_size".split()
_REASONS = {
    Fault.TOO_LONG: Reason.TOO_LONG,
    Fault.TIMEOUT: Reason.TIMED_OUT,
}


class ChatModel(Predictor):
    """A model behind an OpenAI-compatible chat API. Creating one sends nothing.

    A row that fails gets a blank output, whose `reasons` say why. Lengths are in units: characters
    of Chinese, and otherwise words.
    """

    decoding = DecodingSettings(faithful=True)  # so that an ill-formed output is flagged

    def __init__(self, model: str, options: LLMOptions) -> None:
        if not model.strip():
            raise InputError(_("Name the model that the server has, as in llm:qwen3:8b."))
        self.endpoint = Endpoint.of(options)
        import_extra("openai", "llm")
        self.name, self._model, self._options = f"llm:{model}", model, options
        self._set_examples(_read_examples(options))

    def with_examples(self, examples: Sequence[Pair], task: Task) -> Self:
        if not task.is_seq2seq:
            raise InputError(_("{model} only summarizes or translates.", model=self.name))
        if self._options.examples is not None:  # the user's own choice
            examples = self._examples
        if not (task.condenses or examples or self._options.instruction):
            raise InputError(
                join_sentences(
                    _("{model} cannot tell which language to translate into.", model=self.name),
                    advice(_("Give --instruction, or some labelled rows.")),
                )
            )
        model = copy.copy(self)
        model.task = task
        model._set_examples(examples)
        return model

    def _set_examples(self, examples: Sequence[Pair]) -> None:
        self._examples = [examples[i] for i in evenly_spaced(len(examples), _MAX_EXAMPLE_ROWS)]
        instruction = self._options.instruction
        self._prompter = Prompter(self.task, instruction, self._examples)
        self.identity = digest(self.endpoint.url, self.name, self.task, instruction, self._examples)

    def resolve_decoding(self, n_best: int, overrides: dict[str, Any]) -> DecodingSettings:
        given = {key for key, value in overrides.items() if value is not None}
        given &= DecodingSettings.model_fields.keys() - _SUPPORTED_OPTIONS
        if unsupported := sorted(given | ({"n_best"} if n_best > 1 else set())):
            raise InputError(
                _("{option} does not apply to {model}.", option=unsupported[0], model=self.name)
            )
        return super().resolve_decoding(n_best, overrides)

    def sending(self, jobs: Iterable[DecodeJob], settings: DecodingSettings) -> Sending:
        answers = Answers(self.endpoint.url, self._model)
        keyed = dict(
            self._keyed_prompt(job.with_global_constraints(settings), settings)
            for job in jobs
            if job.text
        )
        new = [prompt for key, prompt in keyed.items() if not answers.get(key)]
        return Sending(
            model=self.name,
            host=self.endpoint.host,
            is_local=self.endpoint.is_local,
            is_encrypted=self.endpoint.is_encrypted,
            rows=len(new),
            examples=len({example.source for prompt in new for example in prompt.examples}),
            tokens=sum(prompt.tokens for prompt in new),
            answered=len(keyed) - len(new),
            cache=answers.folder and answers.folder.parent,
        )

    def decode_chunks(
        self,
        chunks: Iterable[Sequence[DecodeJob]],
        total: int,
        n: int,
        settings: DecodingSettings,
        journal: Journal | None = None,
        decoder: DecodeFunction | None = None,
        warn: bool = True,
    ) -> Iterator[Outputs]:
        """Say what will be sent, and then send it.

        The saved answers take the place of the journal, which would keep failed rows blank.
        """
        chunks = list(chunks)
        sending = self.sending(chain.from_iterable(chunks), settings)
        log.log(logging.WARNING if sending.rows else logging.INFO, "%s", sending)
        return super().decode_chunks(chunks, total, n, settings, None, decoder, warn)

    def decode_batches(
        self, jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        answers = Answers(self.endpoint.url, self._model)
        prompts, indices = dict[str, Prompt](), defaultdict[str, list[int]](list)
        for i, job in enumerate(jobs):  # equal rows share one request
            key, prompt = self._keyed_prompt(job, settings)
            prompts[key] = prompt
            indices[key].append(i)

        def results(key: str, answer: Answer | Failure) -> dict[int, DecodeResult]:
            return {
                i: DecodeResult([_output(answer, prompts[key], settings)]) for i in indices[key]
            }

        new = {}
        for key, prompt in prompts.items():
            if saved := answers.get(key):
                yield results(key, saved)
            else:
                new[key] = prompt
        if not new:
            return
        options, received = self._options, False
        client = ChatClient(self.endpoint, self._model, options.llm_timeout or DEFAULT_TIMEOUT)
        concurrency = options.concurrency or DEFAULT_CONCURRENCY
        try:
            with closing(ask_all(client, new, _sampling(settings), answers, concurrency)) as asked:
                for key, answer in asked:
                    received = received or isinstance(answer, Answer)
                    yield results(key, answer)
        except Failure as failure:
            is_saved = answers.folder and received
            saved_note = _("The replies so far are saved, and will be reused.") if is_saved else ""
            raise explain(failure, self.endpoint, self._model, saved_note) from None

    def _keyed_prompt(self, job: DecodeJob, settings: DecodingSettings) -> tuple[str, Prompt]:
        prompt = self._prompter.prompt(job, settings)
        return digest(prompt.messages, _sampling(settings), settings.seed), prompt


def _read_examples(options: LLMOptions) -> list[Pair]:
    data = options.examples
    if data is None or (isinstance(data, str) and data == NO_EXAMPLES):
        return []
    return read_rows(read_table(data, ReadOptions()), ReadOptions()).pairs.sample(_MAX_EXAMPLE_ROWS)


def _sampling(settings: DecodingSettings) -> dict[str, Any]:
    """Return a request's sampling parameters. The fewer there are, the more servers take them."""
    if not settings.temperature:
        return {"temperature": 0}
    return {"temperature": settings.temperature, "top_p": settings.top_p, "seed": settings.seed}


def _output(answer: Answer | Failure, prompt: Prompt, settings: DecodingSettings) -> Prediction:
    """Return the output for an answer, with the reasons for review that only this model knows."""
    if isinstance(answer, Failure):
        return _blank(_REASONS.get(answer.fault, Reason.REQUEST_FAILED))
    text = read_reply(answer.reply, prompt.text, [pair.targets[0] for pair in prompt.examples])
    if isinstance(text, Reason):
        return _blank(text)
    output, length = Prediction(text), count_units(text, choose_unit([text]))
    if not settings.min_length <= length <= (settings.max_length or length):
        output.reasons.append(Reason.WRONG_LENGTH.value)
    if answer.source_is_cut:
        output.reasons.append(Reason.SOURCE_CUT.value)
    return output


def _blank(reason: Reason) -> Prediction:
    output = Prediction()
    output.reasons = [reason.value]
    return output
