//! The findings of `guildhall doctor`. The checks are the CLI's own, so both show the same.

use guildhall_proto::router::{ConfigFinding, GetConfigStatusRequest};
use guildhall_report::{Checkup, Depth, Finding};

use super::sections;
use crate::pages::settings::review::client;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask, in_time};

/// What `guildhall doctor --lint` finds.
pub async fn lint(visit: &Visit) -> Part {
    let mut router = client(visit);
    let (checkup, status) =
        tokio::join!(in_time(check(visit, Depth::Lint)), ask(router.get_config_status(GetConfigStatusRequest {})));
    let checkup = checkup?;
    let refusal = status.ok().and_then(|status| status.refusal).map(|refusal| {
        // The router can refuse an edit for a reason that lint does not know, such as a variable that only it lacks.
        let is_new = |error: &&ConfigFinding| checkup.findings.iter().all(|found| found.message != error.message);
        let reasons = refusal.errors.iter().filter(is_new).map(|error| ticked(&error.message));
        notice(Tone::Bad, html![t!("edit-refused"), list(reasons)])
    });
    Ok(html![refusal, findings(&checkup)])
}

pub async fn page() -> Page {
    framed(Html::default())
}

/// The live checks contact the platforms and providers, so they run only when a person presses the button.
pub async fn run(visit: Visit) -> Page {
    let checkup = check(&visit, Depth::Live).await;
    let passed = list(checkup.passed.iter().map(|check| ticked(check)));
    framed(html![card(t!("findings"), findings(&checkup)), card(t!("passed-checks"), passed)])
}

fn framed(results: Html) -> Page {
    let start = panel(html![hint(t!("doctor-hint")), form("/routes/doctor").submit(t!("run-doctor"))]);
    Page::new(t!("routes"), html![sections("/routes/doctor"), start, results])
}

async fn check(visit: &Visit, depth: Depth) -> Checkup {
    visit.doctor.check(depth, &visit.snapshot.document, &visit.clients).await
}

fn findings(checkup: &Checkup) -> Html {
    let found: Html = checkup.findings.iter().map(finding).collect();
    html![found.or(empty(t!("no-findings"))), checkup.is_partial.then(|| hint(t!("lint-partial")))]
}

fn finding(finding: &Finding) -> Html {
    let place = match (&finding.file, finding.line) {
        (Some(file), None) => code(file),
        _ => location(&finding.config_path, finding.file_name(), finding.line),
    };
    let example = finding.example.as_ref().map(|event| folded(t!("example-message"), exact(&indented(event))));
    let words = group("", html![ticked(&finding.message), aside(place)]);
    item(html![&finding.code, state_named(finding.severity.as_str())], html![words, fix(&finding.fix), example])
}
