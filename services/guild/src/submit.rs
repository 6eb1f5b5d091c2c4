//! Taking a text in: all that must be looked up about it before the rules can judge it.

use std::time::Duration;

use guildhall_config::guild::GuildSubmissions;
use guildhall_proto::workflow::SubmissionStage as Stage;
use guildhall_store::Commit;
use tonic::Status;

use crate::context::Context;
use crate::dispatch::Outcome;
use crate::engine::{Engine, OnCommit};
use crate::error::GuildError;
use crate::manuscript::{self, Draft};
use crate::rules::submission::{SubmissionExt, id_in};
use crate::rules::{self, Actor, Entry, Fix, Input, PathCheck, versions};
use crate::wording::Say;
use crate::{compare, publish, records};

/// How long a writer waits for the repository. After that it is asked again in the background.
const PATH_CHECK_TIME: Duration = Duration::from_secs(10);

/// Scores a text and submits it. The text is stored in the commit that records its hash.
pub async fn submit(
    engine: &Engine,
    context: &Context,
    actor: Actor,
    mut draft: Draft,
    on_commit: impl OnCommit,
) -> Result<Outcome, GuildError> {
    let (store, rules) = (&engine.store, &context.rules);
    let replaces = draft.replaces.as_deref().map(id_in);
    if let Some(id) = &replaces {
        let earlier = records::submission(store, id).await?.ok_or_else(|| Say::NoSuchSubmission.with("id", id))?;
        draft.inherit(&earlier, records::content(store, id).await?);
    }
    let score = engine.score(context, &draft.text).await?;
    let examine =
        |draft: &Draft, rules: &GuildSubmissions| manuscript::examine(draft, score.clone(), rules, &context.wording);
    // Only its slug and language can tell whether it has a published version, so it is examined again if it has.
    let (mut manuscript, mut content) = examine(&draft, &rules.submissions)?;
    let (_, state) = records::load(store, &engine.roster, replaces.as_slice(), Some(&manuscript)).await?;
    let author = actor.principal(&state)?.require_creator()?.id.clone();
    let published = versions::published(&state, &author, &manuscript);
    if let Some(published) = published {
        draft.published = Some(published.text().clone());
        (manuscript, content) = examine(&draft, &rules.submissions)?;
    }

    let continued = versions::continued(&state, &author, replaces.as_deref(), &manuscript)?;
    let (mut fix, mut reviewed_text) = (None, None);
    if let Some(earlier) = versions::fixable(&state, &author, continued, &manuscript)
        && let Some((change, text)) =
            compare::small_fix(store, earlier, &draft.text, rules.review.small_fix_characters).await?
    {
        (fix, reviewed_text) = (Some(Fix { of: earlier.id.clone(), revision: earlier.revision, change }), Some(text));
        if earlier.stage() == Stage::Published {
            // What is on the site may be older than the field rules, and mending a typo must not wait for them.
            let max_slug_characters = rules.submissions.max_slug_characters;
            manuscript = examine(&draft, &GuildSubmissions { max_slug_characters, ..GuildSubmissions::default() })?.0;
        }
    }
    let (thread, parseable) = (draft.thread.clone(), draft.parseable);
    let mut entry = Entry { manuscript, replaces, thread, parseable, fix, ..Entry::default() };

    // A trial spares the repository a text that the rules would refuse, and says where the text would go.
    let trial = rules::apply(&state, Input::Submit(actor.clone(), Box::new(entry.clone())), rules, &context.now)?;
    let subject = trial.subject.as_ref().and_then(|id| trial.state.submissions.get(id));
    let subject = subject.ok_or_else(|| Status::internal("a text was taken and has no submission"))?;
    match publish::check_path(&engine.home, context, &state, subject, &content, PATH_CHECK_TIME).await {
        PathCheck::Taken(path) => return Err(Say::PathHeld.with("path", path).with("member", &author).into()),
        check => entry.is_path_unchecked = check == PathCheck::Unanswered,
    }
    let sample;
    (entry.near_copies, sample) = compare::near_copies(store, subject, &draft.text, published).await?;

    let on_commit = |commit: &mut Commit, outcome: &Outcome| {
        if let Some(subject) = &outcome.subject {
            records::save_content(commit, &subject.id, &content);
            records::save_sample(commit, subject, &sample);
            let reviewed_text = reviewed_text.as_ref().filter(|_| subject.small_fix.is_some());
            records::save_reviewed_text(commit, &subject.id, reviewed_text);
        }
        on_commit(commit, outcome);
    };
    engine.change(context, Input::Submit(actor, Box::new(entry)), on_commit).await
}
