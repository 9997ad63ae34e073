import httpx

from tests.workbench.projects import KEY, decide, scripted_round, write_notes
from zhaiyao.server.workbench.app import create_workbench
from zhaiyao.workflows.workbench.sheets import download


def upload(client, name, data):
    answer = client.post("files", params={"name": name}, content=data)
    return f"uploads/{answer.json()['upload']}"


def test_every_route_needs_the_key(site, projects_folder):
    routes = [
        r for r in create_workbench(projects_folder, KEY).routes if r.path.startswith("/api/")
    ]
    assert len(routes) > 10
    with httpx.Client(base_url=site, headers={"Authorization": "Bearer another key"}) as client:
        statuses = {client.request(min(r.methods), r.path).status_code for r in routes}
        assert statuses == {401}
        assert KEY not in client.get("/").raise_for_status().text


def test_another_site_is_refused_even_with_the_key(client, project):
    path = f"projects/{project.folder.name}"
    assert client.delete(path, headers={"Origin": "http://example.com"}).status_code == 403
    assert client.delete(path, headers={"Host": "example.com"}).status_code == 400
    assert client.get(path).status_code == 200


def test_a_file_is_checked_with_its_own_row_numbers_and_not_stored_until_asked(
    client, projects_folder, save_csv
):
    rows = [
        ["正文", "摘要"],
        ["路灯坏了很久", "路灯"],
        ["没有摘要的行", ""],
        ["短", "比原文长得多"],
    ]
    path = upload(client, "C:\\桌面\\a.csv", save_csv("a.csv", rows).read_bytes())
    checked = client.post(f"{path}/check", json={"source": [1], "target": 2}).json()
    assert checked["counts"] == {"labelled": 2, "open": 1}
    assert "longer than the source: row 4" in checked["findings"][0]["text"]
    assert client.post(f"{path}/check", json={"source": [1]}).json()["counts"] == {"open": 3}
    assert client.post(f"{path}/sheet", json={"source": [9]}).status_code == 422
    assert not projects_folder.projects()
    client.post(f"{path}/sheet", json={"source": [1]}).raise_for_status()
    assert projects_folder.projects()[0].sheet(1).name == "a.csv"


def test_the_predictions_of_a_download_are_not_offered_as_its_summaries(client, project):
    scripted_round(project)
    name, data, _ = download(project, 1)
    preview = client.post(f"{upload(client, name, data)}/preview", json={}).json()
    assert (preview["source"], preview["target"]) == ([3], [4])


def test_another_table_gets_the_projects_columns(client, project, save_csv):
    rows = [["很长的备注", "正文"], ["这一列比正文长得多，但它不是原文。" * 3, "路灯坏了"]]
    path = upload(client, "b.csv", save_csv("b.csv", rows).read_bytes())
    reading = {"project": project.folder.name}
    assert client.post(f"{path}/preview", json=reading).json()["source"] == [2]
    assert client.post(f"{path}/sheet", json=reading | {"source": [2]}).json()["sheet"] == 2


def test_a_file_may_be_larger_than_for_serve(client):
    assert upload(client, "big.csv", write_notes("a.csv").read_bytes().ljust(25 * 2**20))


def test_each_round_has_its_share_and_its_change_and_reasons_follow_the_language(client, project):
    for edits in 3, 0:
        _, order = scripted_round(project)
        for place, id in enumerate(order[:4]):
            decide(project, id, "改过" if place < edits else ...)
    path = f"projects/{project.folder.name}"
    first, second = client.get(path).json()["rounds"]
    assert (first["share"]["value"], first["change"]) == (0.25, None)
    assert (second["share"]["value"], second["change"]["value"]) == (1, 0.75)
    english, chinese = (
        client.get(f"{path}/rows/{order[-1]}", headers={"Zhaiyao-Page": name}).json()["reasons"]
        for name in ("en", "zh")
    )
    assert english == ["low confidence"] != chinese
