//! What the handlers assume of each port.

/// Makes a test of each rule for each backend, which is a function under `crate::backends`.
macro_rules! hold {
    ($rules:tt against $($name:ident: $backend:path),* $(,)?) => {
        $(mod $name { hold!(@tests $rules $backend); })*
    };
    (@tests [$($rule:ident),* $(,)?] $backend:path) => {$(
        #[tokio::test]
        async fn $rule() {
            use crate::backends::*;
            super::$rule(&*$backend().await).await;
        }
    )*};
}

mod mailer;
mod queue;
mod table;
mod timer;
