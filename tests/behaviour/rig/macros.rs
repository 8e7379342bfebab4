//! Turns `async fn name(rig: &Rig)` into tests such as `name::standard`.
//!
//! The default preset runs as both runtimes are deployed, and each of the others as one of them.

macro_rules! under_each_preset {
    ($($(#[$doc:meta])* async fn $name:ident $parameters:tt $body:block)*) => {$(
        $(#[$doc])*
        async fn $name $parameters $body

        mod $name {
            test_under!($name, standard, STANDARD, Distributed, SingleProcess);
            test_under!($name, persistent, PERSISTENT, Distributed);
            test_under!($name, brief, BRIEF, SingleProcess);
        }
    )*};
}

/// For rules that no policy bears on.
macro_rules! under_the_default_preset {
    ($($(#[$doc:meta])* async fn $name:ident $parameters:tt $body:block)*) => {$(
        $(#[$doc])*
        async fn $name $parameters $body

        mod $name {
            test_under!($name, standard, STANDARD, Distributed, SingleProcess);
        }
    )*};
}

macro_rules! test_under {
    ($name:ident, $test:ident, $preset:ident, $($deployment:ident),+) => {
        #[test]
        fn $test() {
            let deployments = [$(crate::rig::Deployment::$deployment),+];
            crate::rig::run(&crate::rig::$preset, &deployments, |rig| Box::pin(super::$name(rig)));
        }
    };
}
