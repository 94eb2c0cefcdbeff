import asyncio
import itertools
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import pytest

from sewerlens import AsyncClient, ImageError, ServerError, UnavailableError
from sewerlens.core.errors import UsageError
from support.pictures import jpeg, view


def run(coroutine):
    """On a thread, since the browser tests keep an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


@pytest.fixture
def remote(server):
    client = AsyncClient(server)
    yield client
    run(client.close())


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def test_it_answers_as_the_plain_client_does_in_any_event_loop(remote, client):
    images = [jpeg(size=(160, 120)), view("roots", (200, 150)).pixels]

    async def together():
        return await asyncio.gather(*(remote.detect(image, 0.05) for image in images))

    expected = [client.detect(image, 0.05).to_dict() for image in images]
    assert [found.to_dict() for found in run(together())] == expected
    assert run(remote.detect(images[0], features=True)).features is not None
    assert run(remote.manifest()) == client.manifest
    with pytest.raises(ImageError, match="not a readable"):
        run(remote.detect(b"text"))


def test_many_keep_their_order_and_fail_alone(remote):
    sources = [jpeg(size=(100 + extra, 80)) for extra in range(6)]
    sources[1], sources[4] = sources[1][:-300], "gone.jpg"

    async def collect():
        return [result async for result in remote.detect_many(sources, in_flight=3)]

    results = run(collect())
    assert [result.source for result in results] == sources
    widths = [None if result.error else result.detections.image_size[0] for result in results]
    assert widths == [100, None, 102, 103, None, 105]


def test_an_endless_source_is_read_a_little_ahead_and_leaves_no_task(remote):
    taken, image = itertools.count(), jpeg(size=(64, 48))

    async def first_five():
        async with aclosing(remote.detect_many((image for _ in taken), in_flight=4)) as results:
            for _ in range(5):
                await anext(results)
        return len(asyncio.all_tasks())

    assert run(first_five()) == 1
    assert next(taken) <= 8


def test_a_live_camera_gets_each_result_before_its_next_frame(remote):
    results = asyncio.Queue()

    async def camera():
        for _ in range(2):
            yield jpeg(size=(64, 48))
            assert (await results.get()).error is None
        raise OSError("unplugged")

    async def watch():
        async for result in remote.detect_many(camera()):
            results.put_nowait(result)

    with pytest.raises(OSError, match="unplugged"):
        run(watch())


def test_server_faults_are_told_apart(server, silent):
    async def detect(*arguments):
        async with AsyncClient(*arguments) as client:
            await client.detect(jpeg(size=(64, 48)))

    with pytest.raises(ServerError, match=r"no model 'other' ready; it serves sewer_defects$"):
        run(detect(server, "other"))
    with pytest.raises(UnavailableError, match="did not answer"):
        run(detect(silent, "sewer_defects", 0.2))


def test_cancelling_or_closing_ends_a_call_that_waits(silent):
    async def end_both():
        async with AsyncClient(silent, timeout=3600) as client:
            waiting = asyncio.create_task(client.detect(b"image"))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.detect(b"image"), 0.1)
        await waiting

    with pytest.raises(UsageError, match="closed"):
        run(end_both())
