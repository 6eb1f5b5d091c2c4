//! Publishing: the approved text, its images and its JSON-LD, as one commit in the site's repository. And undoing it.

mod json_ld;
pub mod place;
mod removal;

use std::collections::BTreeSet;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use guildhall_config::guild::{GuildPublish, NAME};
use guildhall_config::{Env, Home};
use guildhall_git::{Change, File, IfPresent, Outcome, Remote, Ssh};
use guildhall_proto::workflow::{Submission, SubmissionStage as Stage};
use secrecy::ExposeSecret;
use tracing::warn;

pub use self::removal::unpublish;
use crate::context::Context;
use crate::manuscript::Content;
use crate::rules::submission::SubmissionExt;
use crate::rules::{PathCheck, Pushed, State, versions};
use crate::wording::Say;

/// For each git command. It is long enough to fetch a site's whole history.
pub const TIME_LIMIT: Duration = Duration::from_secs(180);

pub async fn publish(home: &Home, context: &Context, state: &State, subject: &Submission, content: &Content) -> Pushed {
    let Some(target) = &context.rules.publish else { return Pushed::Failed(context.say(Say::NoRepository)) };
    let article = place::path(target, subject);
    match push(home, context, target, &publication(target, state, subject, content)).await {
        Ok(Outcome::Committed { commit, paths }) => {
            Pushed::Done { commit, paths, url: place::url(target, &article, subject.text()) }
        }
        Ok(Outcome::PathTaken(path)) => Pushed::Taken(path),
        // The article is never `KeepIfSame`, so this would mean that it is someone else's file.
        Ok(Outcome::Unchanged) => Pushed::Taken(article),
        Err(cause) => Pushed::Failed(cause),
    }
}

/// Whether publishing would now find another file in its way.
pub async fn check_path(
    home: &Home,
    context: &Context,
    state: &State,
    subject: &Submission,
    content: &Content,
    time_limit: Duration,
) -> PathCheck {
    // The files of a version that is being pushed may be there before its record says that they are the author's.
    let is_under_way = versions::of(state, &subject.author, subject.text()).any(|it| it.stage() == Stage::Publishing);
    let Some(target) = context.rules.publish.as_ref().filter(|_| !is_under_way) else { return PathCheck::Free };
    let change = Change { trailer: None, ..publication(target, state, subject, content) };
    let look = async {
        let remote = remote(home, &context.snapshot.env, target)?;
        guildhall_git::obstacle(&remote, &change).await.map_err(|error| error.to_string())
    };
    match tokio::time::timeout(time_limit, look).await.unwrap_or_else(|late| Err(late.to_string())) {
        Ok(found) => found.map_or(PathCheck::Free, PathCheck::Taken),
        Err(cause) => {
            warn!("the repository was not checked for {}: {}", subject.id, context.snapshot.document.conceal(&cause));
            PathCheck::Unanswered
        }
    }
}

async fn push(home: &Home, context: &Context, target: &GuildPublish, change: &Change) -> Result<Outcome, String> {
    let outcome = match remote(home, &context.snapshot.env, target) {
        Ok(remote) => guildhall_git::publish(&remote, change).await.map_err(|error| error.to_string()),
        Err(cause) => Err(cause),
    };
    outcome.map_err(|cause| context.snapshot.document.conceal(&cause))
}

/// What the author's versions of this text have in the repository. Nothing else may be replaced or taken out.
fn own_paths<'a>(state: &'a State, subject: &'a Submission) -> BTreeSet<&'a String> {
    let on_site = versions::of(state, &subject.author, subject.text())
        .filter(|it| matches!(it.stage(), Stage::Published | Stage::Unpublishing));
    on_site.flat_map(|it| &it.publication).flat_map(|it| &it.paths).collect()
}

fn publication(target: &GuildPublish, state: &State, subject: &Submission, content: &Content) -> Change {
    let (text, author, article) = (subject.text(), state.byline(subject), place::path(target, subject));
    let images =
        content.images.iter().map(|(path, bytes)| (format!("{}{path}", place::folder(&article)), bytes.clone()));
    let described = json_ld::describe(subject, author, &place::url(target, &article, text));
    let texts = [(place::json_ld(&article), described), (article.clone(), content.text.clone())];
    let own = own_paths(state, subject);
    let file = |(path, content): (String, Vec<u8>)| {
        let otherwise = if path == article { IfPresent::Refuse } else { IfPresent::KeepIfSame };
        let if_present = if own.contains(&path) { IfPresent::Replace } else { otherwise };
        (path, File { content, if_present })
    };
    Change {
        files: images.chain(texts.map(|(path, text)| (path, text.into_bytes()))).map(file).collect(),
        removals: Vec::new(),
        author_name: author.to_owned(),
        email: email(target),
        subject: format!("Publish {}", text.slug),
        trailer: Some(format!("Guildhall-Submission: {} {}", subject.id, text.hash)),
    }
}

fn email(target: &GuildPublish) -> String {
    target.email.as_deref().unwrap_or("guild@guildhall.invalid").to_owned()
}

pub fn remote(home: &Home, env: &Env, target: &GuildPublish) -> Result<Remote, String> {
    let data = home.data().join(NAME);
    std::fs::create_dir_all(&data).map_err(|error| format!("{} can't be created: {error}", data.display()))?;
    let mut remote = Remote::new(home, env, &target.repository, target.branch.as_deref());
    let key = target.ssh_key.as_ref().map(|key| home.root().join(key));
    remote.ssh = Ssh::Managed { known_hosts: data.join("known_hosts"), key };
    remote.time_limit = TIME_LIMIT;
    if let Some(token) = &target.token {
        let token = env.resolve(token).map_err(|error| format!("guild.publish.token: {error}"))?;
        let user = target.username.as_deref().unwrap_or("x-access-token");
        let login = STANDARD.encode(format!("{user}:{}", token.expose_secret()));
        remote.headers.push(("Authorization".into(), format!("Basic {login}").into()));
    }
    Ok(remote)
}
