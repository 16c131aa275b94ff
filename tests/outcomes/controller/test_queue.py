import asyncio

from webhook.outcomes.controller.queue import WorkQueue


def order_of_work(fill):
    async def run():
        queue, done = WorkQueue(lambda key: key[0]), []

        async def handle(key):
            done.append(key)

        fill(queue)
        worker = asyncio.create_task(queue.work(handle, workers=1))
        await queue.drained(30)
        worker.cancel()
        return done

    return asyncio.run(run())


def test_namespaces_take_turns_and_urgent_keys_go_first():
    def fill(queue):
        for index in range(1000):
            queue.add(("sweep", index))
        queue.add(("other", 0))
        queue.add(("sweep", 999), is_urgent=True)
        queue.add(("sweep", 999))

    done = order_of_work(fill)
    assert (done[:4], len(done)) == ([("sweep", 999), ("sweep", 0), ("other", 0), ("sweep", 1)], 1001)
