"""Seeded sequences of what a farm does to its logs: append, rotate, pack, unpack and forget."""

import random
import shutil
from collections import Counter
from datetime import date, timedelta
from itertools import chain

import pytest
from archives import log, put, rows, tarred, undated

import pipeline
from pipeline.lake.forget import forget
from pipeline.lake.verify import verify

# Where a day's log can lie, and how it is packed there.
FORMS = {"{day}/build.log": "plain", "{day}/build.log.gz": "gzip", "{day}.tgz": "gzip"}
SAME_EACH_DAY = 0


class Farm:
    """The model: a log is the list of its builds' numbers."""

    def __init__(self, logs, lake, seed):
        self.logs, self.lake, self.random = logs, lake, random.Random(seed)
        self.pip_log_form = undated if seed % 2 else bytes
        self.numbers = 0
        self.days = {}  # by day, its build and its file
        self.pip_logs = [[]]  # pip.log, pip.log.1.gz and so on
        self.forgotten = Counter()
        self.forgotten_logs = set()

    def new_day(self):
        self.numbers += 1
        self._store(day_of(self.numbers), self.random.choice([SAME_EACH_DAY, self.numbers]), "{day}/build.log")

    def repack(self):
        day = self.random.choice(list(self.days))
        number, file = self.days[day]
        shutil.rmtree(self.logs / day) if file.parent.name == day else file.unlink()
        self._store(day, number, self.random.choice(list(FORMS)))

    def append(self):
        self.numbers += 1
        self.pip_logs[0].append(self.numbers)
        put(self._pip_log(0), self._text(self.pip_logs[0]))

    def rotate(self):
        self.append()
        for age in range(len(self.pip_logs) - 1, 0, -1):
            self._pip_log(age).rename(self._pip_log(age + 1))
        put(self._pip_log(1), self._text(self.pip_logs[0]), "gzip")
        put(self._pip_log(0), b"")
        self.pip_logs.insert(0, [])

    def forget(self):
        self.ingest()
        rotated = {each[0]: (each, self._pip_log(age)) for age, each in enumerate(self.pip_logs) if age}
        known = rotated | {day: ([number], file) for day, (number, file) in self.days.items()}
        name = self.random.choice(list(known))
        numbers, file = known[name]
        forget(self.lake, path=str(file))
        if name not in self.forgotten_logs:
            self.forgotten.update(numbers)
            self.forgotten_logs.add(name)
        self._check()

    def restore(self):
        self.forgotten, self.forgotten_logs = Counter(), set()
        self.ingest(restore=True)

    def ingest(self, **options):
        pipeline.ingest(self.logs, self.lake, workers=1, **options)
        self._check()

    def _check(self):
        written = Counter(number for number, _ in self.days.values()) + Counter(chain(*self.pip_logs))
        found = Counter(int(package.removeprefix("pkg")) for (package,) in rows(self.lake, "builds", "package"))
        assert found == written - self.forgotten

    def _store(self, day, number, form):
        content = undated(log(number)) if number == SAME_EACH_DAY else log(number, day)
        content = tarred({f"{day}/build.log": content}) if form.endswith(".tgz") else content
        self.days[day] = number, put(self.logs / form.format(day=day), content, FORMS[form])

    def _pip_log(self, age):
        return self.logs / (f"pip.log.{age}.gz" if age else "pip.log")

    def _text(self, numbers):
        return self.pip_log_form(b"".join(log(number, day_of(number)) for number in numbers))


def day_of(number):
    return str(date(2025, 3, 20) + timedelta(days=number))


@pytest.mark.parametrize("seed", range(4))
def test_each_build_counts_once_and_what_is_forgotten_stays_away(logs, lake, seed):
    farm = Farm(logs, lake, seed)
    steps = {farm.new_day: 4, farm.repack: 4, farm.append: 2, farm.rotate: 2, farm.ingest: 3, farm.forget: 2}
    steps[farm.restore] = 0.5
    farm.new_day()

    for step in farm.random.choices(list(steps), list(steps.values()), k=30):
        print(step.__name__)
        step()

    farm.ingest()
    assert verify(lake) == []
