//! The device, and small helpers over wgpu that every renderer shares.

use glam::UVec2;
use wgpu::util::DeviceExt;

use super::fault::{Fault, GpuError};
use crate::world::DrawCost;

#[derive(Clone)]
pub struct Gpu {
    pub instance: wgpu::Instance,
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    is_software: bool,
    /// Whether shaders can work from the depths drawn. OpenGL's are too coarse, since they run from −1.
    pub(super) reads_depths: bool,
    pub fault: Fault,
}

impl Gpu {
    /// The defaults are enough, but for very large models, which use more where it is there.
    pub const LIMITS: wgpu::Limits =
        wgpu::Limits { max_buffer_size: u64::MAX, max_texture_array_layers: u32::MAX, ..wgpu::Limits::defaults() };

    /// Honours `WGPU_BACKEND` and `WGPU_POWER_PREF`.
    pub fn headless() -> Result<Self, GpuError> {
        Self::headless_within(Self::LIMITS)
    }

    pub(super) fn headless_within(limits: wgpu::Limits) -> Result<Self, GpuError> {
        Self::open(wgpu::InstanceDescriptor::new_without_display_handle_from_env, |_| Ok(None), limits)
            .map(|(gpu, _)| gpu)
    }

    /// Tries OpenGL only where nothing else works, since merely starting it takes long.
    pub fn open(
        describe: impl Fn() -> wgpu::InstanceDescriptor,
        surface: impl Fn(&wgpu::Instance) -> Result<Option<wgpu::Surface<'static>>, String>,
        wanted: wgpu::Limits,
    ) -> Result<(Self, Option<wgpu::Surface<'static>>), GpuError> {
        let attempt = |backends: wgpu::Backends| {
            let descriptor = describe();
            let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
                backends: descriptor.backends & backends,
                ..descriptor
            });
            let surface = surface(&instance)?;
            let options = wgpu::RequestAdapterOptions {
                power_preference: wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance),
                compatible_surface: surface.as_ref(),
                ..Default::default()
            };
            let adapter =
                pollster::block_on(instance.request_adapter(&options)).map_err(|_| "none answered".to_owned())?;
            Ok((instance, adapter, surface))
        };
        let found = attempt(wgpu::Backends::PRIMARY).or_else(|_: String| attempt(wgpu::Backends::SECONDARY));
        let (instance, adapter, surface) = found.map_err(GpuError::NoAdapter)?;

        // A software adapter's memory is our own, so its buffers can be filled with no staging copy.
        let is_software = adapter.get_info().device_type == wgpu::DeviceType::Cpu;
        let direct = if is_software { wgpu::Features::MAPPABLE_PRIMARY_BUFFERS } else { wgpu::Features::empty() };
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | direct),
            required_limits: wanted.or_worse_values_from(&adapter.limits()),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| GpuError::Failed(error.to_string()))?;
        let fault = Fault::of(&device);
        let reads_depths = adapter.get_info().backend != wgpu::Backend::Gl;
        Ok((Self { instance, adapter, device, queue, is_software, reads_depths, fault }, surface))
    }

    pub fn adapters() -> Vec<wgpu::AdapterInfo> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()))
            .iter()
            .map(wgpu::Adapter::get_info)
            .collect()
    }

    /// For all the work submitted, or for some of it.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), GpuError> {
        let waited = self.fault.guard(|| self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None }))?;
        waited.map(drop).map_err(|error| GpuError::Failed(error.to_string()))
    }

    pub fn name(&self) -> String {
        let info = self.adapter.get_info();
        format!("{} on {:?}{}", info.name, info.backend, if self.is_software() { ", a software adapter" } else { "" })
    }

    pub fn is_software(&self) -> bool {
        self.is_software
    }

    pub fn draw_cost(&self) -> DrawCost {
        match self.is_software() {
            true => DrawCost { triangle_seconds: 3e-7, worth_sifting: self.reads_depths.then_some(30_000) },
            false => DrawCost::default(),
        }
    }

    pub(super) fn buffer(&self, usage: wgpu::BufferUsages, contents: &[u8]) -> wgpu::Buffer {
        let is_direct = self.device.features().contains(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS);
        let usage = if is_direct { usage | wgpu::BufferUsages::MAP_WRITE } else { usage };
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }

    pub(super) fn empty_buffer(&self, usage: wgpu::BufferUsages, size: usize) -> wgpu::Buffer {
        let usage = usage | wgpu::BufferUsages::COPY_DST;
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: size as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Waits for all the work submitted.
    pub(super) fn read(&self, buffer: &wgpu::Buffer) -> Result<wgpu::BufferView, GpuError> {
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.wait(None)?;
        buffer.get_mapped_range(..).map_err(|error| GpuError::Failed(error.to_string()))
    }

    pub(super) fn describe_texture(size: UVec2, format: wgpu::TextureFormat) -> wgpu::TextureDescriptor<'static> {
        wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
        }
    }

    /// `texels` holds each layer's mip levels in turn.
    pub(super) fn texture(&self, descriptor: &wgpu::TextureDescriptor, texels: &[u8]) -> wgpu::Texture {
        self.device.create_texture_with_data(&self.queue, descriptor, wgpu::util::TextureDataOrder::LayerMajor, texels)
    }

    pub(super) fn sampler(&self, address: wgpu::AddressMode, has_mips: bool) -> wgpu::Sampler {
        self.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: address,
            address_mode_v: address,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: if has_mips { wgpu::MipmapFilterMode::Linear } else { wgpu::MipmapFilterMode::Nearest },
            anisotropy_clamp: if has_mips && !self.is_software() { 8 } else { 1 },
            ..Default::default()
        })
    }

    /// Bindings are numbered in order.
    pub(super) fn layout(&self, bindings: &[wgpu::BindingType]) -> wgpu::BindGroupLayout {
        let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
        let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
        let entries: Vec<_> = (0..).zip(bindings).map(entry).collect();
        self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }

    pub(super) fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }
}

pub(super) const UNIFORM: wgpu::BindingType = wgpu::BindingType::Buffer {
    ty: wgpu::BufferBindingType::Uniform,
    has_dynamic_offset: false,
    min_binding_size: None,
};
pub(super) const SAMPLER: wgpu::BindingType = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);

pub(super) const fn texture_binding(filterable: bool, view_dimension: wgpu::TextureViewDimension) -> wgpu::BindingType {
    wgpu::BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Float { filterable },
        view_dimension,
        multisampled: false,
    }
}

/// A vertex buffer that is filled afresh for each frame, and grows as it needs to.
#[derive(Default)]
pub(super) struct Stream(Option<wgpu::Buffer>);

impl Stream {
    pub fn fill(&mut self, gpu: &Gpu, bytes: &[u8]) -> wgpu::Buffer {
        self.0.take_if(|buffer| buffer.size() < bytes.len() as u64);
        let buffer = self.0.get_or_insert_with(|| {
            gpu.empty_buffer(wgpu::BufferUsages::VERTEX, bytes.len().next_power_of_two().max(4096))
        });
        gpu.queue.write_buffer(buffer, 0, bytes);
        buffer.clone()
    }
}
