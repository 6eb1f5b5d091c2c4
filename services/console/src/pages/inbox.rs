//! What waits for a person: calls, strangers, skill proposals and posts that could not be delivered.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_proto::gateway::{DeadLetter, DiscardDeadLetterRequest, ListDeadLettersRequest, RetryDeadLetterRequest};
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{
    ApplyProposalRequest, GetProposalRequest, ListProposalsRequest, Proposal, ProposalState, RejectProposalRequest,
};
use guildhall_proto::router::pairing_service_client::PairingServiceClient;
use guildhall_proto::router::{ApprovePairingRequest, ListPairingsRequest, Pairing};
use guildhall_rpc::{Channel, Role};
use tonic::Status;

use super::{Done, approvals};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

const PAGE_SIZE: u32 = 50;

/// A page of things, and the token of the next.
pub type Listed<T> = Result<(Vec<T>, String), Status>;

pub async fn page(visit: Visit, query: Fields) -> Page {
    let (calls, pairings, proposals, letters, grants) = tokio::join!(
        approvals::pending(&visit, query.get("calls")),
        pairings(&visit, query.get("pairings")),
        proposals(&visit, query.get("proposals")),
        letters(&visit, query.get("letters")),
        approvals::grants(&visit),
    );
    let body = html![
        card(
            "Approvals",
            section(calls, approvals::view, &query, "calls", "No call waits. Yellow and red calls stop here for you.")
        ),
        card(
            "Pairing requests",
            section(
                pairings,
                pairing,
                &query,
                "pairings",
                "Nobody waits. A stranger who writes to a bot in private appears here."
            )
        ),
        card(
            "Skill proposals",
            section(proposals, proposed, &query, "proposals", "No agent has proposed a change to a skill.")
        ),
        card(
            "Dead letters",
            section(
                letters,
                letter,
                &query,
                "letters",
                "No post has been given up. One that a platform refuses appears here."
            )
        ),
        card("Standing approvals", grants),
    ];
    Page::new("Inbox", body).lead("Everything that waits for a person, with the exact thing to decide.").live()
}

fn section<T>(listed: Listed<T>, view: fn(&T) -> Html, query: &Fields, field: &str, nothing: Phrase) -> Part {
    let (things, next) = listed?;
    Ok(html![things.iter().map(view).collect::<Html>().or(empty(nothing)), pager(query, field, &next)])
}

/// How many of each wait.
pub async fn tiles(visit: &Visit) -> Html {
    let (calls, pairings, proposals, letters) = tokio::join!(
        approvals::pending(visit, String::new()),
        pairings(visit, String::new()),
        proposals(visit, String::new()),
        letters(visit, String::new()),
    );
    let tiles = html![
        tile("Approvals", calls),
        tile("Pairing requests", pairings),
        tile("Skill proposals", proposals),
        tile("Dead letters", letters)
    ];
    group("tiles", tiles)
}

fn tile<T>(title: Phrase, listed: Listed<T>) -> Html {
    let (class, figure) = match listed {
        Ok((things, _)) if things.is_empty() => ("tile", count(0)),
        Ok((things, next)) => ("tile due", html![count(things.len()), if next.is_empty() { "" } else { "+" }]),
        Err(_) => ("tile", badge("down")),
    };
    link_as(class, "/inbox", html![aside(t(title)), group("figure", figure)])
}

async fn pairings(visit: &Visit, page_token: String) -> Listed<Pairing> {
    let request = ListPairingsRequest { page_size: PAGE_SIZE, page_token, ..Default::default() };
    let page = ask(PairingServiceClient::new(visit.clients.channel(Role::Router)).list_pairings(request)).await?;
    Ok((page.pairings, page.next_page_token))
}

fn pairing(pairing: &Pairing) -> Html {
    let sender = pairing.sender.clone().unwrap_or_default();
    let about = facts([
        ("Person", code(format!("{}:{}", pairing.channel, sender.id))),
        ("Bot", html![&pairing.account_id]),
        ("Code", code(&pairing.code)),
        ("Expires", time(pairing.expire_time)),
    ]);
    let approve = form("/inbox/pairing").hidden("code", &pairing.code).check("owner", "Make them an owner too", false);
    item(element("bdi", "", &sender.name), html![about, approve.submit("Approve")])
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

fn about_proposal(proposal: &Proposal) -> Html {
    let scope = proposal.scope.clone().unwrap_or_default();
    facts([
        ("State", state(proposal.state())),
        ("Agent", html![scope.agent_id]),
        ("Audience", code(scope.audience)),
        ("Time", time(proposal.create_time)),
        ("Reason", html![&proposal.reason]),
    ])
}

fn proposed(proposal: &Proposal) -> Html {
    let read = link_as("button", &href("/inbox/proposal", &[("id", &proposal.id)]), t("Read the change"));
    item(&proposal.name, html![about_proposal(proposal), group("buttons", read)])
}

pub async fn proposal(visit: Visit, query: Fields) -> Shown {
    let found = ask(skills(&visit).get_proposal(GetProposalRequest { id: query.get("id") })).await?;
    let proposal = found.proposal.unwrap_or_default();
    let is_open = matches!(proposal.state(), ProposalState::Pending | ProposalState::Stale);
    let choices = [("Apply", "apply", "primary"), ("Reject", "reject", "danger")];
    let decide = is_open.then(|| form("/inbox/proposal").hidden("id", &proposal.id).buttons(&choices));
    Ok(Page::named(&proposal.name, panel(html![about_proposal(&proposal), diff(&found.diff), decide])))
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

fn letter(letter: &DeadLetter) -> Html {
    let (post, delivery) = (letter.outbound.clone().unwrap_or_default(), letter.delivery.clone().unwrap_or_default());
    let address = post.address.unwrap_or_default();
    let about = facts([
        ("Room", code(&address.conversation_id)),
        ("Person", code(&address.user_id)),
        ("Agent", html![&post.agent_id]),
        ("Parts posted", count(delivery.posted_ids.len())),
        ("Files", list(post.files.iter().map(|file| code(&file.name)))),
        ("Time", time(delivery.update_time)),
    ]);
    let choices = [("Send again", "retry", "primary"), ("Discard", "discard", "danger")];
    let decide = form("/inbox/letter").hidden("id", &post.id).buttons(&choices);
    let title = format!("{}:{}", address.channel, address.account_id);
    item(title, html![notice("bad", ticked(&delivery.detail)), about, exact(&post.text), decide])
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
