//! Slow work: the second opinion, publishing and the citation test. Each hands its result back to the rules.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use guildhall_proto::runtime::CompleteRequest;
use guildhall_proto::scorer::{AssessRequest, AssessResponse};
use guildhall_proto::workflow::{CitationTrial, GuildChore, GuildChoreKind, Submission, SubmissionStage as Stage};
use guildhall_store::{Commit, Job};
use tonic::Request;
use tracing::warn;

use super::desk::{Desk, Done, Failure, Setting};
use super::rules::Input;
use super::rules::submission::Tracked;
use super::{publish, records};

const MODEL_DEADLINE: Duration = Duration::from_secs(150);
const QUESTIONS: usize = 3;

pub async fn handle(desk: Arc<Desk>, job: Job) -> Result<(), Failure> {
    let (chore, setting): (GuildChore, _) = (job.entry()?, desk.setting()?);
    let (_, state) = records::load(&desk.store, std::slice::from_ref(&chore.submission_id), None).await?;
    let subject = state.submissions.get(&chore.submission_id).filter(|subject| subject.text().hash == chore.hash);
    let input = match (chore.kind(), subject) {
        (GuildChoreKind::Assess, Some(subject)) if subject.assessing && subject.is_open() => {
            let text = records::content(&desk.store, &subject.id).await?.text;
            Input::Assessed(chore, second_opinion(&desk, &setting, text).await)
        }
        // At this stage the text can't be replaced, so what is read is what was approved.
        (GuildChoreKind::Publish, Some(subject)) if subject.stage() == Stage::Publishing => {
            let content = records::content(&desk.store, &subject.id).await?;
            Input::Pushed(chore, publish::publish(&desk.home, &setting, &state, subject, content).await)
        }
        (GuildChoreKind::CitationTest, Some(subject)) => {
            let trials = citation_test(&desk, &setting, subject, chore.day).await;
            Input::Tested(chore, trials)
        }
        _ => return Ok(Commit::new().finish(&job).run(&desk.store).await?),
    };
    let seal = |commit: &mut Commit, _: &Done| {
        commit.finish(&job);
    };
    desk.change(&desk.setting()?, input, seal).await.map(drop)
}

async fn second_opinion(desk: &Desk, setting: &Setting, text: String) -> Option<AssessResponse> {
    let mut request = Request::new(AssessRequest { text, agent_id: setting.rules.herald.clone() });
    request.set_timeout(MODEL_DEADLINE);
    let answer = desk.clients.scorer().assess(request).await;
    answer
        .inspect_err(|status| warn!("going on without a second opinion: {}", status.message()))
        .ok()
        .map(|it| it.into_inner())
}

/// A question counts only if the answer cites something. A model that failed, or did not search, shows nothing either way.
async fn citation_test(desk: &Desk, setting: &Setting, subject: &Submission, day: u32) -> Vec<CitationTrial> {
    let Some(url) = subject.publication.as_ref().map(|it| &it.url).filter(|url| !url.is_empty()) else {
        return Vec::new();
    };
    let mut trials = Vec::new();
    for question in questions(subject) {
        let answers =
            join_all(setting.rules.impact.models.iter().map(|model| ask(desk, setting, model, &question))).await;
        for (model, answer) in setting.rules.impact.models.iter().zip(answers) {
            let trial = |answer: String| CitationTrial {
                day,
                model: model.clone(),
                question: question.clone(),
                cited: cites(&answer, url),
            };
            trials.extend(answer.filter(|answer| answer.contains("://")).map(trial));
        }
    }
    trials
}

async fn ask(desk: &Desk, setting: &Setting, model: &str, question: &str) -> Option<String> {
    let mut request = Request::new(CompleteRequest {
        agent_id: setting.rules.herald.clone(),
        model: model.into(),
        system: "Search the web and answer briefly. End with the full URL of each source that you used.".into(),
        prompt: question.into(),
        max_tokens: 1500,
        ..CompleteRequest::default()
    });
    request.set_timeout(MODEL_DEADLINE);
    let answer = desk.clients.runtime().complete(request).await;
    answer
        .inspect_err(|status| warn!(model, "a citation question got no answer: {}", status.message()))
        .ok()
        .map(|it| it.into_inner().text)
}

/// Made from the title and headings. The author does not choose them, or they could ask for the article by its address.
fn questions(subject: &Submission) -> Vec<String> {
    let outline = subject.outline();
    let by_section = outline.headings.iter().map(|heading| format!("{}: {heading}", outline.title));
    [outline.title.clone()].into_iter().chain(by_section).take(QUESTIONS).collect()
}

fn cites(answer: &str, url: &str) -> bool {
    let address = url.split_once("://").map_or(url, |(_, rest)| rest).trim_start_matches("www.").trim_end_matches('/');
    let continues = |c: char| c.is_ascii_alphanumeric() || c == '-';
    answer
        .match_indices(address)
        .any(|(at, _)| !answer[..at].ends_with(continues) && !answer[at + address.len()..].starts_with(continues))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_longer_address_is_another_page() {
        let cites = |answer| super::cites(answer, "https://blog.example/bees/");
        assert!(cites("See (http://www.blog.example/bees?utm_source=x)."));
        assert!(!cites("https://blog.example/bees-2 https://myblog.example/bees"));
    }
}
