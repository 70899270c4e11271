//! Vulkan's validation layers, which see misuse that one driver forgives and another may not.

use std::process::Command;

use crate::Home;

const SETTINGS: &str = "
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG
khronos_validation.log_filename = validation.log
khronos_validation.report_flags = error
khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
";

/// Faults that are not billod's, each by words that its message has.
const KNOWN: [&[&str]; 3] = [
    // On X11 a window may be resized again before its swapchain is made. The next frame makes another.
    &["VUID-VkSwapchainCreateInfoKHR-imageExtent-01274"],
    // naga declares `sample_mask` as a number, where Vulkan wants an array of one: gfx-rs/wgpu#7311.
    &["VUID-SampleMask-SampleMask-04359"],
    // wgpu stores a read-only depth buffer, which counts as a write though nothing changes: gfx-rs/wgpu#5231.
    &["SYNC-HAZARD-WRITE-AFTER-READ", "vkCmdEndRenderPass", "depth aspect during store"],
];

impl Home {
    /// Has the layers watch a command that runs here.
    pub fn validating(&self) -> impl Fn(&mut Command) + use<> {
        self.write("vk_layer_settings.txt", SETTINGS);
        |command| _ = command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
    }

    /// What they have found in the last command, once it has ended.
    pub fn validation_faults(&self) -> Vec<String> {
        let path = self.path("validation.log");
        let log = std::fs::read_to_string(&path).expect("the validation layers: run scripts/test");
        std::fs::remove_file(path).unwrap();
        let is_known = |message: &str| KNOWN.iter().any(|words| words.iter().all(|word| message.contains(word)));
        log.split("Validation Error").skip(1).filter(|message| !is_known(message)).map(str::to_owned).collect()
    }
}
