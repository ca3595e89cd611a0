"""Datasets, trainings and evaluations over HTTP."""

import io
import zipfile

from tests.support.service import eventually


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def post_file(service, path, content):
    return service.http.post(f"/v1/admin/{path}", files={"file": ("file", content)})


def ended(service, path, task):
    def latest():
        return (now := service.get(f"/admin/{path}/{task['id']}"))["status"] not in ("queued", "running") and now

    return eventually(latest, 200)


def done(service, path, task):
    task = ended(service, path, task)
    assert task["status"] == "done", task["error"]
    return task
