import asyncio

from seq2seq_cli.server.batching import Batcher


def ask_at_once(prompts):
    """The outcomes, and the batches that the bot saw."""
    batches = []

    def replies(conversations, n_best):
        batches.append([turns[-1] for turns in conversations])
        return [n_best / turns[-1] for turns in conversations]

    async def ask():
        batcher = Batcher(replies)
        asked = (batcher.reply([prompt], n_best) for prompt, n_best in prompts)
        return await asyncio.gather(*asked, return_exceptions=True)

    return asyncio.run(ask()), batches


def test_waiting_prompts_are_answered_together_in_bounded_batches():
    outcomes, batches = ask_at_once([(number, 1) for number in range(1, 101)])
    assert outcomes == [1 / number for number in range(1, 101)]
    assert list(map(len, batches)) == [64, 36]


def test_each_prompt_is_searched_as_widely_as_it_asked():
    assert ask_at_once([(1, 1), (2, 6), (4, 1)]) == ([1, 3, 0.25], [[1, 4], [2]])


def test_a_prompt_that_fails_fails_alone():
    (before, failure, after), _ = ask_at_once([(1, 1), (0, 1), (2, 1)])
    assert (before, type(failure), after) == (1, ZeroDivisionError, 0.5)
