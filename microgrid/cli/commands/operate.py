from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.views import deliver, show_operation


@app.command()
def operate(
    site_file: options.SiteFile,
    years: options.Years = None,
    sizes: options.Sizes = None,
    solver: options.Solver = "auto",
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Find the cheapest operation of fixed sizes, knowing the future."""
    import microgrid as mg

    site = options.open_site(site_file, settings, sizes, out)
    deliver(mg.operate(site, years, solver=solver), as_json, out, show_operation)
