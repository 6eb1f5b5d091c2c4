//! `guildhall score`: the GEO score of files, with no server.

mod input;
mod links;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use guildhall_config::Config;
use guildhall_proto::scorer::{AssessRequest, AssessResponse};
use guildhall_scorer::geo::{self, Rubric, Score, Verdict};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use serde_json::Value;

use self::input::Input;
pub use self::input::read_article;
use crate::json::shapes;
use crate::{
    Cli, Exit, Failure, Outcome, output,
    progress::{self, Progress},
};

#[derive(Subcommand)]
pub enum Command {
    /// Score Markdown articles by the GEO rubric, and say how to gain points
    Score(Options),
}

#[derive(Args)]
pub struct Options {
    /// Files, or folders to search for .md files; `-` or none is standard input
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// The day that freshness is counted from, as YYYY-MM-DD
    #[arg(long, value_name = "DATE")]
    today: Option<Date>,
    /// First correct mechanical faults, in the file itself. Text from standard input goes to standard output
    #[arg(long)]
    fix: bool,
    /// Use this rubric in place of the home's rubric.json5
    #[arg(long, value_name = "FILE")]
    rubric: Option<PathBuf>,
    /// Fetch each cited link, and exit 1 if one is broken
    #[arg(long)]
    check_links: bool,
    /// Add a model's remarks, which never change the score (needs a running Guildhall)
    #[arg(long)]
    second_opinion: bool,
}

#[derive(Serialize)]
struct Report {
    /// Named only when there may be several.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(flatten)]
    score: Score,
    #[serde(skip_serializing_if = "Option::is_none")]
    links: Option<Vec<links::Checked>>,
    #[serde(rename = "secondOpinion", skip_serializing_if = "Option::is_none")]
    second_opinion: Option<Value>,
}

struct Run<'a> {
    cli: &'a Cli,
    options: Options,
    config: Config,
    rubric: Rubric,
    today: Date,
}

pub async fn run(Command::Score(options): Command, cli: &Cli) -> Outcome {
    let rubric = options.rubric.as_deref().map_or_else(|| Rubric::of_home(cli.home()), Rubric::load);
    let rubric = rubric.map_err(Failure::cannot)?;
    // A writer may have no home at all. Only the link check must not go on without the one that is there.
    let config = match cli.document() {
        Ok(document) => document.config.clone(),
        Err(failure) if options.check_links && cli.home().config_file().exists() => return Err(failure),
        Err(_) => Config::default(),
    };
    let today = options.today.unwrap_or_else(|| Timestamp::now().to_zoned_datetime(config.timezone()).date());
    let inputs = input::find(&options.paths)?;
    let run = Run { cli, options, config, rubric, today };
    if let ([only], false) = (inputs.as_slice(), run.options.paths.iter().any(|path| path.is_dir())) {
        return run.score(only, None).await;
    }
    let (mut fine, mut unread) = (true, 0);
    let progress = Progress::counting("Scoring the files", Some(inputs.len()));
    for (done, input) in inputs.iter().enumerate() {
        progress.reach(done);
        match run.score(input, Some(input.to_string())).await {
            Ok(exit) => fine &= exit == Exit::Fine,
            Err(failure) => {
                output::note(format!("guildhall: {failure}"));
                unread += 1;
            }
        }
    }
    if unread > 0 {
        return Err(Failure::cannot(format!("{unread} of {} files could not be scored", inputs.len())));
    }
    Ok(Exit::fine_if(fine))
}

impl Run<'_> {
    async fn score(&self, input: &Input, file: Option<String>) -> Outcome {
        let mut text = input.read()?;
        if self.options.fix {
            let fixed = geo::fix(&text).map_err(Failure::refused)?;
            input.replace(&text, &fixed.text)?;
            fixed.repairs.iter().for_each(|repair| output::note(format!("{input}:{}: {}", repair.line, repair.what)));
            text = fixed.text;
        }
        let score = geo::score(&text, &self.rubric, self.today).map_err(Failure::refused)?;
        let mut sections: Vec<String> = file.iter().map(|file| format!("== {file}")).chain([score.report()]).collect();
        let mendable = geo::fix(&text).map_err(Failure::refused)?.repairs;
        if let Some(first) = mendable.first() {
            sections.push(format!(
                "`--fix` would mend {} mechanical fault(s), from line {}.",
                mendable.len(),
                first.line
            ));
        }
        let mut report = Report { file, score, links: None, second_opinion: None };
        if self.options.check_links {
            let cited = geo::outline(&text).map_err(Failure::refused)?.links;
            let checked = progress::during("Checking the links", links::check(&self.config, cited)).await?;
            sections.push(links::describe(report.links.insert(checked)));
        }
        if self.options.second_opinion {
            match progress::during("Asking for a second opinion", self.second_opinion(text)).await {
                Ok(opinion) => {
                    report.second_opinion = Some(opinion_json(&opinion));
                    sections.push(opinion.report);
                }
                Err(failure) => output::note(format!("guildhall: there is no second opinion: {failure}")),
            }
        }
        let readable = sections.join("\n\n") + if report.file.is_some() { "\n" } else { "" };
        match (self.options.fix && *input == Input::Standard, self.cli.json) {
            // Standard output holds the mended text.
            (true, true) => output::note(serde_json::to_string(&report)?),
            (true, false) => output::note(readable),
            (false, _) => self.cli.show(&report, || readable),
        }
        let has_broken_link = report.links.iter().flatten().any(links::Checked::is_broken);
        Ok(Exit::fine_if(report.score.verdict != Verdict::Reject && !has_broken_link))
    }

    async fn second_opinion(&self, text: String) -> Result<AssessResponse, Failure> {
        let mut request = tonic::Request::new(AssessRequest { text, agent_id: String::new() });
        request.set_timeout(std::time::Duration::from_secs(150));
        Ok(self.cli.clients()?.scorer().assess(request).await?.into_inner())
    }
}

shapes! {
    pub fn opinion_json(scorer::AssessResponse) { model, needs_person, remarks { kind, line, text } }
}
