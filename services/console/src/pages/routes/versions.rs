//! The config's history, and going back in it.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::router::{
    ChangeOptions, ChangeOutcome, DiffConfigRequest, GetConfigRequest, ListConfigVersionsRequest, RollbackConfigRequest,
};
use tonic::Status;

use super::sections;
use crate::fields::Fields;
use crate::pages::Done;
use crate::pages::settings::review::{self, client};
use crate::reader::{t, translate};
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let request = ListConfigVersionsRequest { page_size: 0, page_token: query.get("page") };
    let page = ask(client(&visit).list_config_versions(request)).await?;
    let rows = page.versions.iter().map(|version| {
        let number = version.number.to_string();
        let name = link_as(
            "subject",
            &href("/routes/version", &[("number", &number)]),
            t!("version-number", number = version.number),
        );
        let in_use = (version.number == visit.snapshot.version).then(|| badge(Tone::Good, t!("state-in-use")));
        row![
            html![name, " ", in_use],
            translate("origin", &version.origin),
            group("links", version.changed_paths.iter().map(code).collect::<Html>()),
            time(version.create_time)
        ]
    });
    let versions = html![
        table([t!("version"), t!("origin"), t!("changed-keys"), t!("time")], rows),
        pager(&query, "page", &page.next_page_token)
    ];
    Ok(Page::new(t!("routes"), html![sections("/routes/history"), panel(versions)]).live())
}

fn number(fields: &Fields, name: &str) -> Result<u64, Status> {
    let number = fields.get(name).parse().ok().filter(|&number: &u64| number > 0);
    number.ok_or_else(|| Status::invalid_argument(t!("version-invalid")))
}

pub async fn version(visit: Visit, query: Fields) -> Shown {
    let (number, serving) = (number(&query, "number")?, visit.snapshot.version);
    let text = ask(client(&visit).get_config(GetConfigRequest { path: String::new(), version: number })).await?.text;
    let changes = if number > 1 { difference(&visit, number - 1, number).await } else { Ok(Html::default()) };
    let back = if number < serving {
        let roll_back = form("/routes/version")
            .hidden("number", &number.to_string())
            .hidden("base", &serving.to_string())
            .buttons([(t!("roll-back-here"), "", "danger")]);
        html![difference(&visit, serving, number).await, roll_back]
    } else {
        Html::default()
    };
    let lines: Html = text.lines().map(|line| element("span", "", format!("{line}\n"))).collect();
    let body = html![
        sections("/routes/history"),
        card(t!("version-changes"), changes),
        card(t!("rollback-changes"), back),
        card("guildhall.json5", element("pre", "numbered", lines)),
    ];
    Ok(Page::new(t!("version-number", number = number), body))
}

async fn difference(visit: &Visit, from_version: u64, to_version: u64) -> Part {
    let compared = ask(client(visit).diff_config(DiffConfigRequest { from_version, to_version })).await?;
    Ok(review::effects(&compared.difference.unwrap_or_default()).or(empty(t!("no-difference"))))
}

pub async fn roll_back(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let options = ChangeOptions { base_version: number(&fields, "base")?, ..Default::default() };
    let request = RollbackConfigRequest { version: number(&fields, "number")?, options: Some(options) };
    let change = ask(client(&visit).rollback_config(request)).await?.change.unwrap_or_default();
    if matches!(change.outcome(), ChangeOutcome::Applied | ChangeOutcome::Unchanged) {
        return Ok(Redirect::to("/routes/history"));
    }
    let findings = change.errors.into_iter().chain(change.new_warnings).map(|finding| finding.message);
    let reasons: Vec<String> = change.concerns.into_iter().chain(findings).collect();
    Err(Status::failed_precondition(t!("rollback-refused", reasons = reasons.join("\n"))).into())
}
