//! Publishing: the approved text, its images and its JSON-LD, as one commit in the site's repository.

mod json_ld;

use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use guildhall_config::guild::{GuildPublish, NAME};
use guildhall_config::{Env, Home};
use guildhall_git::{Change, File, IfPresent, Outcome, Remote, Ssh};
use guildhall_proto::workflow::Submission;
use secrecy::ExposeSecret;

use crate::context::Context;
use crate::manuscript::Content;
use crate::rules::submission::SubmissionExt;
use crate::rules::{Pushed, State};
use crate::wording::Say;

/// For each git command. It is long enough to fetch a site's whole history.
const TIME_LIMIT: Duration = Duration::from_secs(180);

pub async fn publish(home: &Home, context: &Context, state: &State, subject: &Submission, content: Content) -> Pushed {
    let Some(target) = &context.rules.publish else { return Pushed::Failed(context.say(Say::NoRepository)) };
    let (article, url) = locate(target, subject);
    let change = change(target, state, subject, content, &article, &url);
    let outcome = match remote(home, &context.snapshot.env, target) {
        Ok(remote) => guildhall_git::publish(&remote, &change).await.map_err(|error| error.to_string()),
        Err(cause) => Err(cause),
    };
    match outcome {
        Ok(Outcome::Committed { commit, paths }) => Pushed::Done { commit, paths, url },
        Ok(Outcome::PathTaken(path)) => Pushed::Taken(path),
        // The article is never `KeepIfSame`, so this would mean that it is someone else's file.
        Ok(Outcome::Unchanged) => Pushed::Taken(article),
        Err(cause) => Pushed::Failed(context.snapshot.document.conceal(&cause)),
    }
}

/// The text's path in the repository, and its address on the site.
fn locate(target: &GuildPublish, subject: &Submission) -> (String, String) {
    let text = subject.text();
    let fill = |pattern: &str| pattern.replace("{lang}", &subject.outline().language).replace("{slug}", &text.slug);
    let (path, url) = match text.fiction {
        true => (target.fiction_path.as_deref().unwrap_or("fiction/{lang}/{slug}/index.md"), &target.fiction_url),
        false => (target.path.as_deref().unwrap_or("content/{lang}/{slug}/index.md"), &target.url),
    };
    (fill(path), url.as_deref().map(fill).unwrap_or_default())
}

fn change(
    target: &GuildPublish,
    state: &State,
    subject: &Submission,
    content: Content,
    article: &str,
    url: &str,
) -> Change {
    let (text, author) = (subject.text(), state.byline(subject));
    let folder = &article[..article.rfind('/').map_or(0, |at| at + 1)];
    let images = content.images.into_iter().map(|(path, bytes)| (format!("{folder}{path}"), bytes));
    let json_ld_path = Path::new(article).with_extension("jsonld").to_string_lossy().into_owned();
    let texts = [(json_ld_path, json_ld::describe(subject, author, url)), (article.to_owned(), content.text)];

    // Only what the same author's earlier version of this text wrote may be replaced.
    let earlier = state.submissions.values().filter(|earlier| subject.is_update_of(earlier));
    let own: Vec<&String> = earlier.flat_map(|earlier| &earlier.publication).flat_map(|it| &it.paths).collect();
    let file = |(path, content): (String, Vec<u8>)| {
        let otherwise = if path == article { IfPresent::Refuse } else { IfPresent::KeepIfSame };
        let if_present = if own.contains(&&path) { IfPresent::Replace } else { otherwise };
        (path, File { content, if_present })
    };
    Change {
        files: images.chain(texts.map(|(path, text)| (path, text.into_bytes()))).map(file).collect(),
        author_name: author.to_owned(),
        email: target.email.as_deref().unwrap_or("guild@guildhall.invalid").to_owned(),
        subject: format!("Publish {}", text.slug),
        trailer: Some(format!("Guildhall-Submission: {} {}", subject.id, text.hash)),
    }
}

fn remote(home: &Home, env: &Env, target: &GuildPublish) -> Result<Remote, String> {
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
