//! What waits for a person: tool calls, pairing requests, skill proposals and posts that could not be delivered.

use axum::Form;
use axum::response::Redirect;
use guildhall_domain::PersonId;
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_proto::gateway::{DeadLetter, DiscardDeadLetterRequest, ListDeadLettersRequest, RetryDeadLetterRequest};
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{
    ApplyProposalRequest, GetProposalRequest, ListProposalsRequest, Proposal, ProposalState, RejectProposalRequest,
};
use guildhall_proto::router::pairing_service_client::PairingServiceClient;
use guildhall_proto::router::{ApprovePairingRequest, ListPairingsRequest, Pairing};
use guildhall_rpc::{Channel, Role};

use super::{Done, Listed, approvals, names};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

const PAGE_SIZE: u32 = 50;

pub async fn page(visit: Visit, query: Fields) -> Page {
    let (calls, pairings, proposals, letters, grants) = tokio::join!(
        approvals::pending(&visit, query.get("calls")),
        pairings(&visit, query.get("pairings")),
        proposals(&visit, query.get("proposals")),
        letters(&visit, query.get("letters")),
        approvals::grants(&visit),
    );
    let waiting = html![
        card(t!("approvals"), section(calls, |call| approvals::view(&visit, call), &query, "calls")),
        card(t!("pairing-requests"), section(pairings, pairing, &query, "pairings")),
        card(t!("skill-proposals"), section(proposals, |it| proposed(&visit, it), &query, "proposals")),
        card(t!("dead-letters"), section(letters, |it| letter(&visit, it), &query, "letters")),
    ];
    let body = html![waiting.or(panel(empty(t!("inbox-empty")))), card(t!("standing-approvals"), grants)];
    Page::new(t!("inbox"), body).lead(t!("inbox-lead")).live()
}

fn section<T>(listed: Listed<T>, view: impl Fn(&T) -> Html, query: &Fields, field: &str) -> Part {
    let (things, next) = listed?;
    Ok(html![things.iter().map(view).collect::<Html>(), pager(query, field, &next)])
}

/// How many of each kind are waiting. A kind of which none is waiting is left out.
pub async fn tiles(visit: &Visit) -> Html {
    let (calls, pairings, proposals, letters) = tokio::join!(
        approvals::pending(visit, String::new()),
        pairings(visit, String::new()),
        proposals(visit, String::new()),
        letters(visit, String::new()),
    );
    let tiles = html![
        tile(t!("approvals"), calls),
        tile(t!("pairing-requests"), pairings),
        tile(t!("skill-proposals"), proposals),
        tile(t!("dead-letters"), letters)
    ];
    group("tiles", tiles)
}

fn tile<T>(title: String, listed: Listed<T>) -> Html {
    let (class, figure) = match listed {
        Ok((things, _)) if things.is_empty() => return Html::default(),
        Ok((things, next)) => ("tile due", html![count(things.len()), if next.is_empty() { "" } else { "+" }]),
        Err(_) => ("tile", badge(Tone::Bad, t!("state-down"))),
    };
    link_as(class, "/inbox", html![aside(title), group("figure", figure)])
}

async fn pairings(visit: &Visit, page_token: String) -> Listed<Pairing> {
    let request = ListPairingsRequest { page_size: PAGE_SIZE, page_token, ..Default::default() };
    let page = ask(PairingServiceClient::new(visit.clients.channel(Role::Router)).list_pairings(request)).await?;
    Ok((page.pairings, page.next_page_token))
}

fn pairing(pairing: &Pairing) -> Html {
    let sender = pairing.sender.clone().unwrap_or_default();
    let about = facts([
        (t!("person"), code(PersonId::new(&pairing.channel, &sender.id).as_str())),
        (t!("bot"), html![names::bot_on(&pairing.channel, &pairing.account_id)]),
        (t!("pairing-code"), code(&pairing.code)),
        (t!("expires"), time(pairing.expire_time)),
    ]);
    let approve = form("/inbox/pairing").hidden("code", &pairing.code).check("owner", t!("make-owner"), false);
    item(element("bdi", "", &sender.name), html![about, approve.submit(t!("approve"))])
}

pub async fn pair(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let request = ApprovePairingRequest { code: fields.get("code"), owner: fields.has("owner"), ..Default::default() };
    ask(PairingServiceClient::new(visit.clients.channel(Role::Router)).approve_pairing(request)).await?;
    Ok(Redirect::to("/inbox"))
}

fn skills(visit: &Visit) -> SkillServiceClient<Channel> {
    SkillServiceClient::new(visit.clients.channel(Role::Memory))
}

async fn proposals(visit: &Visit, page_token: String) -> Listed<Proposal> {
    let request = ListProposalsRequest { include_decided: false, page_size: PAGE_SIZE, page_token };
    let page = ask(skills(visit).list_proposals(request)).await?;
    Ok((page.proposals, page.next_page_token))
}

fn about_proposal(visit: &Visit, proposal: &Proposal) -> Html {
    let scope = proposal.scope.clone().unwrap_or_default();
    facts([
        (t!("state"), state(proposal.state())),
        (t!("agent"), html![names::agent(visit, &scope.agent_id)]),
        (t!("audience"), html![names::conversation(&scope.audience)]),
        (t!("time"), time(proposal.create_time)),
        (t!("reason"), html![&proposal.reason]),
    ])
}

fn proposed(visit: &Visit, proposal: &Proposal) -> Html {
    let read = link_as("button", &href("/inbox/proposal", &[("id", &proposal.id)]), t!("read-the-change"));
    item(&proposal.name, html![about_proposal(visit, proposal), group("buttons", read)])
}

pub async fn proposal(visit: Visit, query: Fields) -> Shown {
    let found = ask(skills(&visit).get_proposal(GetProposalRequest { id: query.get("id") })).await?;
    let proposal = found.proposal.unwrap_or_default();
    let is_open = matches!(proposal.state(), ProposalState::Pending | ProposalState::Stale);
    let choices = [(t!("apply"), "apply", "primary"), (t!("reject"), "reject", "danger")];
    let decide = is_open.then(|| form("/inbox/proposal").hidden("id", &proposal.id).buttons(choices));
    Ok(Page::new(&proposal.name, panel(html![about_proposal(&visit, &proposal), diff(&found.diff), decide])))
}

pub async fn decide_proposal(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let id = fields.get("id");
    if fields.get("choice") == "apply" {
        ask(skills(&visit).apply_proposal(ApplyProposalRequest { id })).await?;
    } else {
        ask(skills(&visit).reject_proposal(RejectProposalRequest { id })).await?;
    }
    Ok(Redirect::to(&href("/inbox/proposal", &[("id", &fields.get("id"))])))
}

fn channels(visit: &Visit) -> ChannelsServiceClient<Channel> {
    ChannelsServiceClient::new(visit.clients.channel(Role::Gateway))
}

async fn letters(visit: &Visit, page_token: String) -> Listed<DeadLetter> {
    let page =
        ask(channels(visit).list_dead_letters(ListDeadLettersRequest { page_size: PAGE_SIZE, page_token })).await?;
    Ok((page.dead_letters, page.next_page_token))
}

fn letter(visit: &Visit, letter: &DeadLetter) -> Html {
    let (post, delivery) = (letter.outbound.clone().unwrap_or_default(), letter.delivery.clone().unwrap_or_default());
    let address = post.address.unwrap_or_default();
    let about = facts([
        (t!("room"), code(&address.conversation_id)),
        (t!("person"), code(&address.user_id)),
        (t!("agent"), html![names::agent(visit, &post.agent_id)]),
        (t!("parts-sent"), (!delivery.posted_ids.is_empty()).then(|| count(delivery.posted_ids.len())).into()),
        (t!("files"), list(post.files.iter().map(|file| code(&file.name)))),
        (t!("time"), time(delivery.update_time)),
    ]);
    let choices = [(t!("send-again"), "retry", "primary"), (t!("discard"), "discard", "danger")];
    let decide = form("/inbox/letter").hidden("id", &post.id).buttons(choices);
    item(
        names::bot_on(&address.channel, &address.account_id),
        html![notice(Tone::Bad, ticked(&delivery.detail)), about, exact(&post.text), decide],
    )
}

pub async fn decide_letter(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let id = fields.get("id");
    if fields.get("choice") == "discard" {
        ask(channels(&visit).discard_dead_letter(DiscardDeadLetterRequest { id })).await?;
    } else {
        ask(channels(&visit).retry_dead_letter(RetryDeadLetterRequest { id })).await?;
    }
    Ok(Redirect::to("/inbox"))
}
