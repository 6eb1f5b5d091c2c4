//! Who answers where.

use guildhall_proto::router::{ListRoutesRequest, RouteRow};

use super::{doctor, sections};
use crate::fields::Fields;
use crate::pages::{decision, names};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn page(visit: Visit, query: Fields) -> Page {
    let (lint, map) = tokio::join!(doctor::lint(&visit), map(&visit, &query));
    Page::new(t!("routes"), html![sections("/routes"), map, card(t!("lint"), lint)]).live()
}

async fn map(visit: &Visit, query: &Fields) -> Part {
    let request = ListRoutesRequest { page_size: 200, page_token: query.get("page") };
    let page = ask(visit.clients.router().list_routes(request)).await?;
    let bots = page.routes.chunk_by(|one, next| one.channel == next.channel && one.account_id == next.account_id);
    let bot = |routes: &[RouteRow]| {
        let name = routes.first().map(|route| html![names::bot_on(&route.channel, &route.account_id)]);
        card(
            name,
            table(
                [t!("where"), t!("agent"), t!("answers-to"), t!("allowed-senders"), t!("rule")],
                routes.iter().map(|it| route(visit, it)),
            ),
        )
    };
    Ok(html![
        bots.map(bot).collect::<Html>().or(panel(empty(t!("no-bots")))),
        pager(query, "page", &page.next_page_token)
    ])
}

fn route(visit: &Visit, route: &RouteRow) -> [Html; 5] {
    let others: Vec<String> = route.other_agent_ids.iter().map(|agent| format!("@{agent}")).collect();
    let agent = link(&href("/agents/settings", &[("agent", &route.agent_id)]), names::agent(visit, &route.agent_id));
    let rule = route.step.as_ref().map(decision::step_report);
    let rule = rule.map(|step| aside(step.key.as_ref().map_or_else(|| html![&step.rule], decision::key)));
    row![&route.place, html![agent, aside(others.join(" "))], state_named(&route.answers), &route.senders, rule]
}
