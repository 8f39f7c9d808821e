"""What leaves the app: the report, the spreadsheet, the policy, and the site with its data."""

from functools import partial

from nicegui import ui

from microgrid.app import tasks
from microgrid.app.screens.design import RANKING, after_design
from microgrid.app.screens.results import result_area
from microgrid.app.screens.tab import Tab, address
from microgrid.app.screens.train import TRAINING
from microgrid.app.screens.widgets import blocks, box, text, title
from microgrid.app.shown import Shown

FILES = (tasks.REPORT, tasks.SPREADSHEET, tasks.POLICY, tasks.ARCHIVE)


def screen(tab: Tab) -> None:
    project = tab.project
    title("Download", "Each file stands by itself, and needs neither this app nor a network.")

    def url(file: str) -> str:
        return address(project.name, f"files/{file}")

    def file_link(label: str, file: str) -> None:
        ui.link(label, url(file)).classes("next").props("download")

    def report_links(shown: Shown) -> None:
        with box("line wrapping"):
            file_link("Download the report", tasks.REPORT)
            file_link("Download the spreadsheet", tasks.SPREADSHEET)
            ui.link("Open the report", f"{url(tasks.REPORT)}?view=1", new_tab=True)
        blocks(shown.sections[""])

    async def pack() -> None:
        await project.settled()
        made = {RANKING: tasks.DESIGN, TRAINING: tasks.POLICY}
        results = [file for name, file in made.items() if project.is_current(name)]
        if await project.run("archive", "Packing the site", tasks.archive, results=results):
            ui.download.from_url(url(tasks.ARCHIVE))

    with box("card stack", "section"):
        text("Report and spreadsheet", tag="h2")
        text("One web page for the client, about the best design, and a workbook with the figures behind it.")
        tab.job_button(
            "Write the report",
            partial(after_design, tab, "report", "Writing the report", tasks.report),
            is_main=True,
        )
        result_area(tab, "report", "", report_links, ("report", RANKING))
    with box("card stack", "section"):
        text("The site with its data", tag="h2")
        text("One ZIP file that runs from the command line. It holds a current design and policy too.")
        tab.job_button("Download the archive", pack)
        tab.live(
            lambda: project.failure("archive"),
            lambda: text(project.failure("archive"), "wrong"),
        )
    with box("card stack", "section"):
        text("Policy", tag="h2")
        text("The trained operator, as a file that the command line or Python can run.")
        empty = "There is none until you train an operator."
        result_area(tab, TRAINING, empty, lambda _: file_link("Download the policy", tasks.POLICY), ())
