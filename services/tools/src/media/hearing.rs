//! Speech as text: by a provider when there is one, and otherwise on this machine.

use std::path::PathBuf;
use std::time::Duration;

use guildhall_media::speech::{self, MEASURER, MODEL, Recording, TRANSCRIBER};
use guildhall_proto::runtime::{Sound, TranscribeRequest};
use tonic::{Code, Request};
use tracing::warn;

use crate::call::Call;
use crate::output::ToolError;

const PROVIDER_TIME: Duration = Duration::from_secs(300);

pub async fn transcribe(call: &Call, content: Vec<u8>) -> Result<String, ToolError> {
    let failed = |why: &dyn std::fmt::Display| ToolError::failed(format!("it could not be transcribed: {why}"));
    let format = speech::format_of(&content).ok_or_else(|| failed(&"it is not Ogg, MP3, MP4, WebM, FLAC or WAV"))?;
    if !call.config().transcription_models(call.agent(), &call.settings.env).is_empty() {
        let sound = Some(Sound { format: format.to_owned(), content: content.clone() });
        let mut request = Request::new(TranscribeRequest {
            agent_id: call.turn.agent_id.clone(),
            turn_id: call.turn.id.clone(),
            sound,
        });
        request.set_timeout(PROVIDER_TIME);
        match call.clients().runtime().transcribe(request).await {
            Ok(heard) => return Ok(heard.into_inner().text),
            // A spent budget must stop work, and not move it to this machine.
            Err(status) if status.code() == Code::ResourceExhausted => return Err(status.into()),
            Err(status) => warn!("no provider transcribed a recording, so the local model does: {}", status.message()),
        }
    }
    if MEASURER.read(&content).await.map_err(|why| failed(&why))? == 0 {
        return Ok(String::new());
    }
    let model_folder = local_model(call).await.map_err(|why| failed(&why))?.to_string_lossy().into_owned();
    TRANSCRIBER.read(&Recording { model_folder, content }).await.map_err(|why| failed(&why))
}

/// The download goes on if its caller gives up, so that the next recording finds the model there.
async fn local_model(call: &Call) -> Result<PathBuf, String> {
    let (toolbox, hub) = (call.toolbox.clone(), call.settings.env.get(guildhall_hub::ENDPOINT_VARIABLE));
    let fetching = tokio::spawn(async move {
        let (_only_one, folder) = (toolbox.fetching_model.lock().await, MODEL.folder_in(&toolbox.home.data()));
        MODEL.fetch(&folder, hub.as_deref(), |_, _| ()).await.map(|()| folder)
    });
    fetching.await.map_err(|error| error.to_string())?.map_err(|error| {
        format!(
            "the speech model could not be downloaded ({error}). An owner can set HF_ENDPOINT to a hub that can be \
             reached, or put the key of a provider that transcribes in .env"
        )
    })
}
