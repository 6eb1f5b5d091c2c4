//! The config's history, and going back in it.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_proto::router::{
    ChangeOptions, ChangeOutcome, DiffConfigRequest, GetConfigRequest, ListConfigVersionsRequest, RollbackConfigRequest,
};
use guildhall_rpc::{Channel, Role};
use tonic::Status;

use super::{Done, routes};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

pub fn client(visit: &Visit) -> ConfigServiceClient<Channel> {
    ConfigServiceClient::new(visit.clients.channel(Role::Router))
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let request = ListConfigVersionsRequest { page_size: 0, page_token: query.get("page") };
    let page = ask(client(&visit).list_config_versions(request)).await?;
    let rows = page.versions.iter().map(|version| {
        let number = version.number.to_string();
        let name =
            link_as("subject", &href("/routes/version", &[("number", &number)]), html![t("Version"), " ", &number]);
        let serves = (version.number == visit.snapshot.version).then(|| badge("live"));
        row![
            html![name, " ", serves],
            &version.origin,
            list(version.changed_paths.iter().map(code)),
            time(version.create_time)
        ]
    });
    let versions =
        html![table(["Version", "Origin", "Changed keys", "Time"], rows), pager(&query, "page", &page.next_page_token)];
    Ok(Page::new("Routes", html![routes::sections("/routes/history"), panel(versions)]).live())
}

fn number(fields: &Fields, name: &str) -> Result<u64, Status> {
    let number = fields.get(name).parse().ok().filter(|&number: &u64| number > 0);
    number.ok_or_else(|| Status::invalid_argument(t("That is not a version's number.")))
}

pub async fn version(visit: Visit, query: Fields) -> Shown {
    let (number, serving) = (number(&query, "number")?, visit.snapshot.version);
    let text = ask(client(&visit).get_config(GetConfigRequest { path: String::new(), version: number })).await?.text;
    let brought = if number > 1 { difference(&visit, number - 1, number).await } else { Ok(Html::default()) };
    let back = if number < serving {
        let roll_back = form("/routes/version")
            .hidden("number", &number.to_string())
            .hidden("base", &serving.to_string())
            .check("confirmed", "Go ahead despite warnings", false)
            .buttons(&[("Roll back to this version", "", "danger")]);
        html![difference(&visit, serving, number).await, roll_back]
    } else {
        Html::default()
    };
    let lines: Html = text.lines().map(|line| element("span", "", format!("{line}\n"))).collect();
    let body = html![
        routes::sections("/routes/history"),
        card("What this version changed", brought),
        card("What a rollback would change", back),
        titled("guildhall.json5", element("pre", "numbered", lines)),
    ];
    Ok(Page::named(&format!("{} {number}", t("Version")), body))
}

async fn difference(visit: &Visit, from_version: u64, to_version: u64) -> Part {
    let compared = ask(client(visit).diff_config(DiffConfigRequest { from_version, to_version })).await?;
    let difference = compared.difference.unwrap_or_default();
    let routes = difference.routes.iter().map(|route| row![&route.message, &route.before, &route.after]);
    let more = (difference.more_routes > 0).then(|| aside(format!("+{}", difference.more_routes)));
    let permissions =
        difference.permissions.iter().map(|it| row![&it.subject, it.gained.join(", "), it.lost.join(", ")]);
    let changes = html![
        diff(&difference.diff),
        table(["Message", "Before", "After"], routes),
        more,
        table(["Who", "Gains", "Loses"], permissions),
    ];
    Ok(changes.or(empty("The two versions are the same.")))
}

pub async fn roll_back(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let options = ChangeOptions {
        base_version: number(&fields, "base")?,
        confirmed: fields.has("confirmed"),
        ..Default::default()
    };
    let request = RollbackConfigRequest { version: number(&fields, "number")?, options: Some(options) };
    let change = ask(client(&visit).rollback_config(request)).await?.change.unwrap_or_default();
    if matches!(change.outcome(), ChangeOutcome::Applied | ChangeOutcome::Unchanged) {
        return Ok(Redirect::to("/routes/history"));
    }
    let findings = change.errors.into_iter().chain(change.new_warnings).map(|finding| finding.message);
    let reasons: Vec<String> = change.concerns.into_iter().chain(findings).collect();
    Err(Status::failed_precondition(format!("{}\n{}", t("Nothing was changed:"), reasons.join("\n"))).into())
}
