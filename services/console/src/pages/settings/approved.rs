//! The people whom an owner has let write to a bot in private.

use axum::Form;
use guildhall_config::BotAccount;
use guildhall_domain::PersonId;
use guildhall_proto::router::pairing_service_client::PairingServiceClient;
use guildhall_proto::router::{ListPairingsRequest, RevokePairingRequest};
use guildhall_rpc::{Channel, Role};

use crate::fields::Fields;
use crate::pages::{Done, names, saved};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

fn client(visit: &Visit) -> PairingServiceClient<Channel> {
    PairingServiceClient::new(visit.clients.channel(Role::Router))
}

pub async fn of_bot(visit: &Visit, bot: &BotAccount, query: &Fields) -> Part {
    let channel = bot.platform.name.to_owned();
    let request = ListPairingsRequest { approved: true, channel, page_size: 0, page_token: query.get("page") };
    let page = ask(client(visit).list_pairings(request)).await?;
    let rows = page.pairings.iter().filter(|pairing| bot.id == pairing.account_id).map(|pairing| {
        let sender = pairing.sender.clone().unwrap_or_default();
        let person = PersonId::new(&pairing.channel, &sender.id);
        let revoke = form("/settings/approved").hidden("person", &person).hidden("bot", &bot.bot_id());
        row![
            html![element("bdi", "", &sender.name), aside(names::person(&person))],
            time(pairing.create_time),
            revoke.buttons([(t!("revoke-everywhere"), "", "quiet")])
        ]
    });
    Ok(html![table([t!("person"), t!("time"), String::new()], rows), pager(query, "page", &page.next_page_token)])
}

pub async fn revoke(visit: Visit, Form(fields): Form<Fields>) -> Done {
    ask(client(&visit).revoke_pairing(RevokePairingRequest { person: fields.get("person") })).await?;
    Ok(saved(&href("/settings/bot", &[("bot", &fields.get("bot"))])))
}
