//! Slow work: the second opinion, the checks, publishing and the citation test. Each hands its result back to the rules.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use guildhall_proto::runtime::CompleteRequest;
use guildhall_proto::scorer::{AssessRequest, AssessResponse};
use guildhall_proto::tools::{CheckLinksRequest, LinkCheck};
use guildhall_proto::workflow::{CitationTrial, GuildChore, GuildChoreKind, Submission, SubmissionStage as Stage};
use guildhall_store::{Commit, Job};
use tonic::Request;
use tracing::warn;

use crate::context::Context;
use crate::dispatch::Outcome;
use crate::engine::Engine;
use crate::error::GuildError;
use crate::rules::Input;
use crate::rules::submission::SubmissionExt;
use crate::{publish, records};

const MODEL_DEADLINE: Duration = Duration::from_secs(150);
/// The tool service ends its check at two minutes.
const LINKS_DEADLINE: Duration = Duration::from_secs(150);
/// How often that service is tried before the links count as unchecked.
const LINKS_TRIES: u64 = 4;
const QUESTIONS: usize = 3;

pub async fn handle(engine: Arc<Engine>, job: Job, chore: GuildChore) -> Result<(), GuildError> {
    let context = engine.context()?;
    let (_, state) =
        records::load(&engine.store, &engine.roster, std::slice::from_ref(&chore.submission_id), None).await?;
    let subject = state.submissions.get(&chore.submission_id).filter(|subject| subject.text().hash == chore.hash);
    let input = match (chore.kind(), subject) {
        (GuildChoreKind::Assess, Some(subject)) if subject.assessing && subject.is_open() => {
            let text = records::text(&engine.store, &subject.id).await?;
            Input::Assessed(chore, second_opinion(&engine, &context, text).await)
        }
        // At this stage the text can't be replaced, so what is read is what was approved.
        (GuildChoreKind::Publish, Some(subject)) if subject.stage() == Stage::Publishing => {
            let content = records::content(&engine.store, &subject.id).await?;
            Input::Pushed(chore, publish::publish(&engine.home, &context, &state, subject, &content).await)
        }
        (GuildChoreKind::Publish, Some(subject)) if subject.stage() == Stage::Unpublishing => {
            Input::Pushed(chore, publish::unpublish(&engine, &context, &state, subject).await?)
        }
        (GuildChoreKind::CheckLinks, Some(subject)) if subject.checking_links => {
            Input::LinksChecked(chore, check_links(&engine, &job, subject).await?)
        }
        (GuildChoreKind::CheckPath, Some(subject)) if subject.is_open() => {
            let content = records::content(&engine.store, &subject.id).await?;
            let found = publish::check_path(&engine.home, &context, &state, subject, &content, publish::TIME_LIMIT);
            Input::PathChecked(chore, found.await)
        }
        (GuildChoreKind::CitationTest, Some(subject)) => {
            let trials = citation_test(&engine, &context, subject, chore.day).await;
            Input::Tested(chore, trials)
        }
        _ => return Ok(Commit::new().finish(&job).run(&engine.store).await?),
    };
    let on_commit = |commit: &mut Commit, _: &Outcome| {
        commit.finish(&job);
    };
    engine.change(&engine.context()?, input, on_commit).await.map(drop)
}

async fn check_links(engine: &Engine, job: &Job, subject: &Submission) -> Result<Vec<LinkCheck>, GuildError> {
    let urls = subject.outline().links.iter().map(|link| link.url.clone()).collect();
    let mut request = Request::new(CheckLinksRequest { urls });
    request.set_timeout(LINKS_DEADLINE);
    match engine.clients.tools().check_links(request).await {
        Ok(answer) => Ok(answer.into_inner().checks),
        Err(status) if job.tries() < LINKS_TRIES => Err(status.into()),
        Err(status) => {
            warn!("going on with the links of {} unchecked: {}", subject.id, status.message());
            Ok(Vec::new())
        }
    }
}

async fn second_opinion(engine: &Engine, context: &Context, text: String) -> Option<AssessResponse> {
    let mut request = Request::new(AssessRequest { text, agent_id: context.rules.herald.clone() });
    request.set_timeout(MODEL_DEADLINE);
    let answer = engine.clients.scorer().assess(request).await;
    answer
        .inspect_err(|status| warn!("going on without a second opinion: {}", status.message()))
        .ok()
        .map(|it| it.into_inner())
}

/// An answer counts only if it has a URL. Without one the model failed or did not search, which says nothing of the text.
async fn citation_test(engine: &Engine, context: &Context, subject: &Submission, day: u32) -> Vec<CitationTrial> {
    let Some(url) = subject.publication.as_ref().map(|it| &it.url).filter(|url| !url.is_empty()) else {
        return Vec::new();
    };
    let mut trials = Vec::new();
    for question in questions(subject) {
        let answers =
            join_all(context.rules.impact.models.iter().map(|model| ask(engine, context, model, &question))).await;
        for (model, answer) in context.rules.impact.models.iter().zip(answers) {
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

async fn ask(engine: &Engine, context: &Context, model: &str, question: &str) -> Option<String> {
    let mut request = Request::new(CompleteRequest {
        agent_id: context.rules.herald.clone(),
        model: model.into(),
        system: "Search the web and answer briefly. End with the full URL of each source that you used.".into(),
        prompt: question.into(),
        max_tokens: 1500,
        ..CompleteRequest::default()
    });
    request.set_timeout(MODEL_DEADLINE);
    let answer = engine.clients.runtime().complete(request).await;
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
