//! One article, with its score and reviews, and the forms that decide on it.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::workflow::guild_action::Kind;
use guildhall_proto::workflow::{
    ActRequest, DecidePublication, DeclineReview, GetSubmissionRequest, GiveVerdict, GuildAction, ReassignReview,
    ReviewVerdict, Submission, SubmissionStage as Stage, UnpublishText,
};
use guildhall_rpc::Caller;
use tonic::Status;

use super::{client, findings, score, title};
use crate::fields::Fields;
use crate::pages::Done;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let found = ask(client(&visit).get_submission(GetSubmissionRequest { id: query.get("id") })).await?;
    let submission = found.submission.unwrap_or_default();
    let (text, publication) =
        (submission.manuscript.clone().unwrap_or_default(), submission.publication.clone().unwrap_or_default());
    let about = facts([
        (t!("author"), html![&submission.author]),
        (t!("version"), count(submission.revision)),
        (t!("time"), time(submission.create_time)),
        (t!("update-of"), link(&href("/guild/submission", &[("id", &submission.updates)]), &submission.updates)),
        (t!("adopted-from"), html![&submission.adopted_path]),
        (t!("published-at"), link(&publication.url, &publication.url)),
        (
            t!("impact"),
            submission.impact.as_ref().and_then(|it| Some(count(format!("{} / {}", it.total?, it.out_of)))).into(),
        ),
    ]);
    let problems: Html =
        text.problems.iter().chain([&publication.failure]).map(|it| notice(Tone::Bad, ticked(it))).collect();
    let reviews = submission.reviews.iter().map(|review| {
        let verdict = if review.verdict() == ReviewVerdict::Unspecified {
            badge(Tone::Warn, t!("state-waiting"))
        } else {
            state(review.verdict())
        };
        html![strong(&review.reviewer), " ", verdict, markdown(&review.feedback)]
    });
    let remarks = submission.assessment.iter().flat_map(|it| &it.remarks);
    let remarks = remarks.map(|remark| html![&remark.text, aside(t!("line-number", number = remark.line))]);
    let history = submission
        .history
        .iter()
        .map(|step| html![strong(&step.event), " ", &step.actor, " ", &step.detail, aside(time(step.create_time))]);
    // A decision names the version that was read, so that it can't apply to a later one.
    let reference = format!("{}@{}", submission.id, text.hash.get(..8).unwrap_or_default());
    let side = html![
        findings::view(&submission),
        text.score.as_ref().map(score::view),
        card(t!("second-opinion"), list(remarks)),
        card(t!("reviews"), list(reviews)),
        card(t!("history"), list(history)),
    ];
    let choices = choices(&visit, &submission, &reference, text.fiction);
    let head = card(
        html![code(&reference), state(submission.stage()), findings::badges(&submission)],
        html![problems, about, choices],
    );
    Ok(Page::new(title(&submission), html![head, score::beside(&found.text, side)]))
}

fn choices(visit: &Visit, submission: &Submission, reference: &str, fiction: bool) -> Html {
    let act = form("/guild/submission").hidden("reference", reference);
    match submission.stage() {
        Stage::InReview if visit.caller != Caller::Operator => {
            let review = act.area("words", t!("your-review"), "");
            let review = if fiction { review.text("consistency", t!("consistency"), "") } else { review };
            let verdicts = [
                (t!("approve"), "approve", "primary"),
                (t!("ask-for-changes"), "changes", ""),
                (t!("reject"), "reject", "danger"),
                (t!("decline-review"), "decline", ""),
            ];
            folded(t!("your-review"), review.buttons(verdicts))
        }
        Stage::InReview => {
            let owing = submission.reviews.iter().filter(|review| review.verdict() == ReviewVerdict::Unspecified);
            let owing = owing.map(|review| (review.reviewer.as_str(), review.reviewer.clone()));
            let is_short = submission.reviews.len() < submission.reviewers_needed as usize;
            let places = owing.chain(is_short.then(|| ("", t!("vacant-place")))).collect();
            let order = act.select("from", t!("reassign-from"), places, "").text("to", t!("reassign-to"), "");
            folded(t!("reassign"), order.buttons([(t!("reassign"), "reassign", "")]))
        }
        Stage::Published if visit.caller == Caller::Operator => folded(
            t!("unpublish"),
            act.text("words", t!("reason"), "").buttons([(t!("unpublish"), "unpublish", "danger")]),
        ),
        Stage::AwaitingApproval | Stage::AwaitingCountersign => act
            .text("words", t!("reason"), "")
            .buttons([(t!("publish"), "publish", "primary"), (t!("reject"), "refuse", "danger")]),
        _ => Html::default(),
    }
}

pub async fn act(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let (reference, words, choice) = (fields.get("reference"), fields.get("words"), fields.get("choice"));
    let kind = match ReviewVerdict::from_str_name(&format!("REVIEW_VERDICT_{}", choice.to_uppercase())) {
        Some(verdict) => {
            let consistency = fields.has("consistency").then(|| fields.get("consistency").parse()).transpose();
            let consistency = consistency.map_err(|_| Status::invalid_argument(t!("consistency-invalid")))?;
            Kind::Review(GiveVerdict { reference, verdict: verdict.into(), feedback: words, consistency })
        }
        None => match choice.as_str() {
            "decline" => Kind::Decline(DeclineReview { id: reference, reason: words }),
            "reassign" => Kind::Reassign(ReassignReview {
                id: reference,
                from_member: fields.get("from"),
                to_member: fields.get("to"),
            }),
            "unpublish" => Kind::Unpublish(UnpublishText { id: reference, reason: words }),
            choice => Kind::Decide(DecidePublication { reference, approve: choice == "publish", reason: words }),
        },
    };
    let request = ActRequest { action: Some(GuildAction { kind: Some(kind) }), ..Default::default() };
    let done = ask(client(&visit).act(request)).await?;
    Ok(Redirect::to(&href("/guild/submission", &[("id", &done.submission_id)])))
}
