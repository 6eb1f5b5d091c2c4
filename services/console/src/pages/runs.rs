//! One run of a workflow: its steps, its artifacts, and its correction.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::workflow::{CorrectRunRequest, GetArtifactRequest, GetRunRequest, Run, RunCorrection};
use serde_json::Value;
use tonic::Status;

use super::{Done, turns};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let found = ask(visit.clients.workflow().get_run(GetRunRequest { id: query.get("id") })).await?;
    let run = found.run.unwrap_or_default();
    let correct = correction_form(&visit, &run, &found.artifacts).await;
    let items = || run.steps.iter().flat_map(|step| &step.items);
    // A step's own artifact holds those of its items.
    let artifacts = found
        .artifacts
        .iter()
        .filter(|name| items().all(|item| item.artifact != **name))
        .map(|name| link(&href("/work/artifact", &[("run", &run.id), ("name", name)]), name));
    let about = facts([
        (t!("workflow"), link(&href("/work/workflow", &[("name", &run.workflow)]), &run.workflow)),
        (t!("version"), code(&run.version)),
        (t!("cost"), run.measures.as_ref().map(|measures| html![dollars(measures.micro_usd)]).into()),
        (t!("time"), time(run.due_time)),
        (t!("trace"), turns::trace(&visit, &run.trace_id)),
        (t!("artifacts"), group("links", artifacts.collect::<Html>())),
    ]);
    let gaps: Html =
        run.gaps.iter().map(|gap| notice(Tone::Warn, html![strong(&gap.source), " ", &gap.reason])).collect();
    let sources = run.sources.iter().map(|tally| {
        let dropped = tally.dropped.iter().map(|it| html![count(it.count), " ", code(&it.reason), aside(&it.step_id)]);
        row![strong(&tally.source), count(tally.items), list(dropped)]
    });
    let steps =
        run.steps.iter().chain(items().filter(|item| item.attempts > 1 || !item.errors.is_empty())).map(|step| {
            row![
                html![strong(&step.id), aside(list(step.errors.iter().map(Html::from)))],
                state(step.state()),
                count(step.attempts)
            ]
        });
    let events =
        run.events.iter().map(|event| html![strong(&event.step_id), " ", &event.text, aside(time(event.create_time))]);
    let rehearsed = found.rehearsed.iter().map(|call| {
        let name = html![strong(&call.agent_id), " ", ticked(&call.title)];
        folded(name.clone(), exact(&call.arguments)).or(name)
    });
    let body = html![
        card(
            html![code(&run.id), state(run.state()), state(run.mode())],
            html![notice(Tone::Bad, ticked(&run.failure)), gaps, about]
        ),
        columns(html![
            card(t!("steps"), group("compact", table([t!("step"), t!("state"), t!("attempts")], steps))),
            card(t!("history"), list(events))
        ]),
        card(t!("run-sources"), table([t!("run-source"), t!("run-items"), t!("run-dropped")], sources)),
        card(t!("rehearsed-calls"), rehearsed.collect::<Html>()),
        card(t!("correction"), html![run.correction.as_ref().map(correction), correct]),
    ];
    Ok(Page::new(t!("run"), body).live())
}

async fn value(visit: &Visit, run_id: String, name: String) -> Result<Value, Status> {
    let text = ask(visit.clients.workflow().get_artifact(GetArtifactRequest { run_id, name })).await?.json;
    Ok(serde_json::from_str(&text).unwrap_or(Value::String(text)))
}

pub async fn artifact(visit: Visit, query: Fields) -> Shown {
    let text = match value(&visit, query.get("run"), query.get("name")).await? {
        Value::String(text) => text,
        other => indented(&other),
    };
    let run = link(&href("/work/run", &[("id", &query.get("run"))]), t!("run-named", id = query.get("run")));
    Ok(Page::new(query.get("name"), card(run, group("whole", exact(&text)).or(empty(t!("file-empty"))))))
}

pub fn correction_badge(correction: &RunCorrection) -> Html {
    if correction.rejected { badge(Tone::Bad, t!("state-rejected")) } else { badge(Tone::Plain, t!("state-corrected")) }
}

fn correction(correction: &RunCorrection) -> Html {
    let fields =
        correction.fields.iter().map(|field| row![code(&field.pointer), &field.before_json, &field.after_json]);
    html![
        group("", html![correction_badge(correction), " ", &correction.note]),
        table([t!("field"), t!("before"), t!("after")], fields)
    ]
}

async fn correction_form(visit: &Visit, run: &Run, artifacts: &[String]) -> Part {
    if run.end_time.is_none() || !artifacts.contains(&run.output_artifact) {
        return Ok(Html::default());
    }
    let output = value(visit, run.id.clone(), run.output_artifact.clone()).await?;
    Ok(form("/work/run")
        .hidden("id", &run.id)
        .area("output", t!("correct-output"), &indented(&output))
        .text("note", t!("reason"), "")
        .check("rejected", t!("reject-output"), false)
        .submit(t!("save-the-correction")))
}

pub async fn correct(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let request = CorrectRunRequest {
        run_id: fields.get("id"),
        output_json: fields.get("output"),
        rejected: fields.has("rejected"),
        note: fields.get("note"),
    };
    ask(visit.clients.workflow().correct_run(request)).await?;
    Ok(Redirect::to(&href("/work/run", &[("id", &fields.get("id"))])))
}
