//! `guildhall guild submit`.

use std::path::{Component, Path, PathBuf};

use clap::Args;
use guildhall_proto::workflow::{SubmissionStage, SubmitRequest, SubmittedFile};
use guildhall_scorer::geo;

use super::{Client, submission};
use crate::commands::score::read_article;
use crate::{Cli, Exit, Failure, Outcome, progress};

const MAX_FILE_BYTES: u64 = 8 << 20;

#[derive(Args)]
pub struct Options {
    /// The Markdown file, or `-` for standard input
    file: PathBuf,
    /// Send it as the new text of this submission, or as an update if that is published
    #[arg(long, value_name = "ID")]
    resubmit: Option<String>,
    /// What was changed, in a resubmission
    #[arg(long = "change", value_name = "TEXT")]
    changes: Vec<String>,
    /// It is a story, with `persona` in its frontmatter
    #[arg(long)]
    fiction: bool,
    /// Another file to send with it
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
}

pub async fn run(options: Options, as_member: String, mut guild: Client, cli: &Cli) -> Outcome {
    let Options { file, resubmit, changes, fiction, attach } = options;
    let text = read_article(&file)?;
    let mut files = Vec::new();
    for path in attach {
        files.push(read(&path, path.file_name().unwrap_or_default().to_string_lossy().into())?);
    }
    // The guild names whichever image is missing, or lies outside the article's folder.
    for address in geo::outline(&text).map_err(Failure::refused)?.images {
        let name = address.trim_start_matches("./").replace("%20", " ");
        let path = file.with_file_name("").join(&name);
        if Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))) && path.is_file() {
            files.push(read(&path, name)?);
        }
    }
    let submission_id = resubmit.unwrap_or_default();
    let request = SubmitRequest { request_id: String::new(), as_member, text, files, submission_id, fiction, changes };
    let answer = progress::during("Submitting the article", guild.submit(request)).await?.into_inner();
    let submission = answer.submission.unwrap_or_default();
    cli.show_message(&submission, submission::full_json, || answer.text);
    Ok(Exit::fine_if(submission.stage() != SubmissionStage::Returned))
}

fn read(path: &Path, name: String) -> Result<SubmittedFile, Failure> {
    let cannot = |error| Failure::cannot(format!("can't read {}: {error}", path.display()));
    if path.metadata().map_err(cannot)?.len() > MAX_FILE_BYTES {
        return Err(Failure::refused(format!("{} is over 8 MiB; make it smaller", path.display())));
    }
    Ok(SubmittedFile { name, content: std::fs::read(path).map_err(cannot)? })
}
