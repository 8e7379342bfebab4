//! Consumes a `polling` endpoint: prints each event, and any gap before it.
//!
//! ```sh
//! WEBHOOK_SECRET=whsec_… cargo run --features polling --example poll -- http://127.0.0.1:8700 whk_…
//! ```

use std::error::Error;
use std::io::{self, Write};

use hookferry_receiver::{Continuity, Poller, Sequences};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, base_url, endpoint_id] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give Hookferry's URL and the endpoint's id".into());
    };
    let poller = Poller::new(base_url, endpoint_id, &std::env::var("WEBHOOK_SECRET")?);
    let mut sequences = Sequences::default();
    let print = async |messages: Vec<hookferry_receiver::Message>| {
        for message in messages {
            if let Continuity::Gap(missing) = sequences.observe("", message.sequence) {
                writeln!(io::stdout(), "missing {missing:?}")?;
            }
            writeln!(io::stdout(), "{} {} {}", message.sequence, message.id, message.data)?;
        }
        Ok::<_, io::Error>(())
    };
    let Err(stopped) = poller.run(print).await;
    Err(stopped.into())
}
