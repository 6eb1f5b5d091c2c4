//! The creator guild: its board, its articles and its leaderboard.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::workflow::guild_action::Kind;
use guildhall_proto::workflow::guild_service_client::GuildServiceClient;
use guildhall_proto::workflow::{
    ActRequest, DecidePublication, GetSubmissionRequest, GiveVerdict, GuildAction, ListMembersRequest,
    ListSubmissionsRequest, ReviewVerdict, Submission, SubmissionStage as Stage,
};
use guildhall_rpc::{Caller, Channel, Role};
use tonic::Status;

use super::{Done, score};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

const LANES: [(Phrase, &[Stage]); 5] = [
    ("With the author", &[Stage::Returned]),
    ("In review", &[Stage::InReview]),
    ("Awaiting approval", &[Stage::AwaitingApproval, Stage::AwaitingCountersign]),
    ("Published", &[Stage::Publishing, Stage::Published]),
    ("Closed", &[Stage::Rejected, Stage::Withdrawn]),
];

fn client(visit: &Visit) -> GuildServiceClient<Channel> {
    GuildServiceClient::new(visit.clients.channel(Role::Workflow))
}

pub fn sections(here: &str) -> Html {
    tabs(
        [("/guild", "Board"), ("/guild/score", "Score a draft")].map(|(path, title)| tab(path, t(title), path == here)),
    )
}

pub async fn page(visit: Visit, query: Fields) -> Page {
    if visit.config().guild.is_none() {
        let none = empty(
            "This team has no guild. Add a `guild` section to guildhall.json5. Drafts can be scored without one.",
        );
        return Page::new("Guild", html![sections("/guild"), panel(none)]);
    }
    let (board, leaders) = tokio::join!(board(&visit, &query), leaderboard(&visit));
    Page::new("Guild", html![sections("/guild"), board, card("Leaderboard", leaders)]).live()
}

async fn board(visit: &Visit, query: &Fields) -> Part {
    let request = ListSubmissionsRequest { page_token: query.get("page"), ..Default::default() };
    let page = ask(client(visit).list_submissions(request)).await?;
    if page.submissions.is_empty() {
        return Ok(panel(empty(
            "Nothing has been submitted. Post an article in the guild's room, or run `guildhall guild submit`.",
        )));
    }
    let lanes = LANES.map(|(name, stages)| {
        let tickets: Vec<Html> =
            page.submissions.iter().filter(|it| stages.contains(&it.stage())).map(ticket).collect();
        element(
            "section",
            "lane",
            html![element("h2", "", html![t(name), aside(count(tickets.len()))]), Html::from_iter(tickets)],
        )
    });
    Ok(html![group("board", Html::from_iter(lanes)), pager(query, "page", &page.next_page_token)])
}

fn title(submission: &Submission) -> &str {
    let outline = submission.manuscript.as_ref().and_then(|text| text.outline.as_ref());
    outline.map(|outline| outline.title.as_str()).filter(|title| !title.is_empty()).unwrap_or(&submission.id)
}

fn ticket(submission: &Submission) -> Html {
    let score = submission.manuscript.as_ref().and_then(|text| text.score.as_ref());
    let score = score.map(|score| element("span", "badge", format!("{} · {}", score.total, score.grade)));
    let words = html![strong(title(submission)), aside(html![&submission.id, " · ", &submission.author]), score];
    link_as("ticket", &href("/guild/submission", &[("id", &submission.id)]), words)
}

async fn leaderboard(visit: &Visit) -> Part {
    let members = ask(client(visit).list_members(ListMembersRequest {})).await?.members;
    let rows = members.iter().zip(1_u32..).map(|(member, rank)| {
        row![
            count(rank),
            html![strong(html![&member.name].or(html![&member.id])), aside(member.domains.join(", "))],
            state(member.role()),
            count(member.earned)
        ]
    });
    Ok(group("compact", table(["Rank", "Member", "Role", "Points"], rows))
        .or(empty("No members yet. `guildhall guild member` adds one.")))
}

pub async fn submission(visit: Visit, query: Fields) -> Shown {
    let found = ask(client(&visit).get_submission(GetSubmissionRequest { id: query.get("id") })).await?;
    let submission = found.submission.unwrap_or_default();
    let (text, publication) =
        (submission.manuscript.clone().unwrap_or_default(), submission.publication.clone().unwrap_or_default());
    let about = facts([
        ("Author", html![&submission.author]),
        ("Version", count(submission.revision)),
        ("Time", time(submission.create_time)),
        ("Published", link(&publication.url, &publication.url)),
        (
            "Impact",
            submission.impact.as_ref().and_then(|it| Some(count(format!("{} / {}", it.total?, it.out_of)))).into(),
        ),
    ]);
    let problems: Html =
        text.problems.iter().chain([&publication.failure]).map(|it| notice("bad", ticked(it))).collect();
    let reviews = submission.reviews.iter().map(|review| {
        let verdict =
            if review.verdict() == ReviewVerdict::Unspecified { badge("waiting") } else { state(review.verdict()) };
        html![strong(&review.reviewer), " ", verdict, markdown(&review.feedback)]
    });
    let remarks = submission.assessment.iter().flat_map(|it| &it.remarks);
    let remarks = remarks.map(|remark| html![&remark.text, aside(format!("{} {}", t("Line"), remark.line))]);
    let history = submission
        .history
        .iter()
        .map(|step| html![strong(&step.event), " ", &step.actor, " ", &step.detail, aside(time(step.create_time))]);
    // A decision names the text that was read, so that it can't fall on a later one.
    let reference = format!("{}@{}", submission.id, text.hash.get(..8).unwrap_or_default());
    let side = html![
        text.score.as_ref().map(score::view),
        card("Second opinion", list(remarks)),
        card("Reviews", list(reviews)),
        card("History", list(history)),
    ];
    let choices = choices(&visit, submission.stage(), &reference, text.fiction);
    let head = titled(html![code(&reference), state(submission.stage())], html![problems, about, choices]);
    Ok(Page::named(title(&submission), html![head, score::beside(&found.text, side)]))
}

fn choices(visit: &Visit, stage: Stage, reference: &str, fiction: bool) -> Html {
    let act = form("/guild/submission").hidden("reference", reference);
    match stage {
        Stage::InReview if visit.caller != Caller::Operator => {
            let review = act.area("words", "Your review", "");
            let review = if fiction { review.text("consistency", "True to its persona, 0 to 100", "") } else { review };
            let verdicts =
                [("Approve", "approve", "primary"), ("Ask for changes", "changes", ""), ("Reject", "reject", "danger")];
            folded(t("Your review"), review.buttons(&verdicts))
        }
        Stage::AwaitingApproval | Stage::AwaitingCountersign => act
            .text("words", "Reason", "")
            .buttons(&[("Publish", "publish", "primary"), ("Reject", "refuse", "danger")]),
        _ => Html::default(),
    }
}

pub async fn act(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let (reference, words, choice) = (fields.get("reference"), fields.get("words"), fields.get("choice"));
    let kind = match ReviewVerdict::from_str_name(&format!("REVIEW_VERDICT_{}", choice.to_uppercase())) {
        Some(verdict) => {
            let consistency = fields.has("consistency").then(|| fields.get("consistency").parse()).transpose();
            let consistency =
                consistency.map_err(|_| Status::invalid_argument(t("Give a whole number from 0 to 100.")))?;
            Kind::Review(GiveVerdict { reference, verdict: verdict.into(), feedback: words, consistency })
        }
        None => Kind::Decide(DecidePublication { reference, approve: choice == "publish", reason: words }),
    };
    let request = ActRequest { action: Some(GuildAction { kind: Some(kind) }), ..Default::default() };
    let done = ask(client(&visit).act(request)).await?;
    Ok(Redirect::to(&href("/guild/submission", &[("id", &done.submission_id)])))
}
