//! The submissions by stage, and the leaderboard.

use guildhall_proto::workflow::{ListMembersRequest, ListSubmissionsRequest, Submission, SubmissionStage as Stage};

use super::{client, findings, sections, title};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

fn lanes() -> [(String, &'static [Stage]); 5] {
    [
        (t!("lane-returned"), &[Stage::Returned]),
        (t!("in-review"), &[Stage::InReview]),
        (t!("awaiting-approval"), &[Stage::AwaitingApproval, Stage::AwaitingCountersign]),
        (t!("published"), &[Stage::Publishing, Stage::Published]),
        (t!("closed"), &[Stage::Rejected, Stage::Withdrawn, Stage::Unpublishing, Stage::Unpublished]),
    ]
}

pub async fn page(visit: Visit, query: Fields) -> Page {
    let (board, leaders) = tokio::join!(board(&visit, &query), leaderboard(&visit));
    Page::new(t!("guild"), html![sections("/guild"), board, card(t!("leaderboard"), leaders)]).live()
}

async fn board(visit: &Visit, query: &Fields) -> Part {
    let request = ListSubmissionsRequest { page_token: query.get("page"), ..Default::default() };
    let page = ask(client(visit).list_submissions(request)).await?;
    if page.submissions.is_empty() {
        return Ok(panel(empty(t!("no-submissions"))));
    }
    let lanes = lanes().map(|(name, stages)| {
        let tickets: Vec<Html> =
            page.submissions.iter().filter(|it| stages.contains(&it.stage())).map(ticket).collect();
        element(
            "section",
            "lane",
            html![element("h2", "", html![name, aside(count(tickets.len()))]), Html::from_iter(tickets)],
        )
    });
    Ok(html![group("board", Html::from_iter(lanes)), pager(query, "page", &page.next_page_token)])
}

fn ticket(submission: &Submission) -> Html {
    let score = submission.manuscript.as_ref().and_then(|text| text.score.as_ref());
    let score = score.map(|score| badge(Tone::Plain, format!("{} · {}", score.total, score.grade)));
    let words = html![
        strong(title(submission)),
        aside(html![&submission.id, " · ", &submission.author]),
        score,
        findings::badges(submission)
    ];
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
    Ok(group("compact", table([t!("rank"), t!("member"), t!("role"), t!("points")], rows)).or(empty(t!("no-members"))))
}
