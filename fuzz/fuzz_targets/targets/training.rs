//! A training's document, and a client's update and upload.

use serde_json::json;
use weft::cli::plan::Forecast;
use weft::session::DEFAULT_MAX_BYTES;
use weft::training::{ArrayReader, Setting, Shapes, Training};
use weft_stats::syntax::{self, canonical};

use super::federation::Federation;

thread_local! {
    static FEDERATION: Federation = Federation::new(json!(null));
}

/// Its canonical form reads as itself, and it can be planned or is refused.
pub fn document(text: &str) -> bool {
    FEDERATION.with(|Federation { charter, .. }| {
        let written = syntax::parse(text).unwrap_or_default();
        let Ok(training) = Training::read(&written, charter) else {
            return false;
        };
        let again = Training::read(&json!(training), charter).unwrap();
        assert_eq!(canonical(&again), canonical(&training));
        let forecast = Forecast::new(&written, charter, DEFAULT_MAX_BYTES, &Default::default());
        forecast.map(|forecast| forecast.text()).is_ok()
    })
}

/// Two bytes say how much to cut from an honest upload's end, and the rest is XORed into its start. The server must
/// take it exactly if that changes nothing.
pub fn upload(input: &[u8]) -> bool {
    let Some((&cut, mask)) = input.split_first_chunk() else {
        return false;
    };
    FEDERATION.with(|federation| {
        let honest = std::fs::read(&federation.uploads[0]).unwrap();
        let mut upload = honest.clone();
        upload.truncate(upload.len().saturating_sub(u16::from_le_bytes(cut).into()));
        upload
            .iter_mut()
            .zip(mask)
            .for_each(|(byte, mask)| *byte ^= mask);
        let mut files = federation.uploads.clone();
        files[0].set_extension("changed");
        std::fs::write(&files[0], &upload).unwrap();
        // The round needs every client.
        let is_taken = federation.collect(&files).is_some();
        assert_eq!(is_taken, upload == honest);
        is_taken
    })
}

/// What `contribute` reads, as a whole update or as a batch of gradients. Any floats must give a point of the ball.
pub fn update(input: &[u8]) -> bool {
    FEDERATION.with(|Federation { round, .. }| {
        let shapes: &Shapes = &round.plan.training.arrays;
        let reader = || ArrayReader { input, name: "it" };
        let whole = reader().whole(shapes).map(|update| vec![update]);
        let updates = whole
            .or_else(|_| reader().batch(shapes, 4))
            .unwrap_or_default();
        let setting = Setting::default();
        for update in &updates {
            let point = setting
                .encoding(&round.plan)
                .encode(update.clone(), &[0; 32]);
            assert!(point.len() == 3 && round.plan.ball.contains(&point));
        }
        !updates.is_empty()
    })
}
