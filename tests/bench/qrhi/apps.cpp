// The scenes and the passes of ../src/apps.rs, on QRhi's Vulkan backend. It runs in the folder that `build` fills.
//
// QRhi has no push constants, so both scenes use dynamic offsets into one buffer, which is written in place.
#include "headless.h"
#include <QFile>
#include <QGuiApplication>
#include <QVulkanFunctions>
#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <rhi/qrhi.h>
#include <vector>

Q_IMPORT_PLUGIN(HeadlessPlugin)

using Binding = QRhiShaderResourceBinding;
using Matrix = std::array<float, 16>;

constexpr int WARM = 3, RUNS = 12;
constexpr int OBJECTS = 10000, PIPELINES = 8, MATERIALS = 500, MESHES = 200, SIDE = 128;
constexpr int CHAINS = 4, CHAIN_LENGTH = 100, PASS_SIDE = 64;
// No pass shares a resource with a compute pass, so QRhi may skip that tracking.
constexpr auto PASS_FLAGS = QRhiCommandBuffer::DoNotTrackResourcesForCompute;

static QRhi *rhi;
static std::function<void()> waitIdle;

static void check(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "error: %s failed\n", what);
        _Exit(1);
    }
}

template <class Resource> static Resource *created(Resource *resource) {
    check(resource->create(), "making a resource");
    return resource;
}

static void submit(const std::function<void(QRhiCommandBuffer *)> &record) {
    QRhiCommandBuffer *commands;
    check(rhi->beginOffscreenFrame(&commands) == QRhi::FrameOpSuccess, "beginning a frame");
    record(commands);
    check(rhi->endOffscreenFrame() == QRhi::FrameOpSuccess, "ending a frame");
}

static void update(const std::function<void(QRhiResourceUpdateBatch *)> &record) {
    submit([&](QRhiCommandBuffer *commands) {
        QRhiResourceUpdateBatch *batch = rhi->nextResourceUpdateBatch();
        record(batch);
        commands->resourceUpdate(batch);
    });
    waitIdle();
}

static void printMedian(const QByteArray &workload, std::vector<double> milliseconds) {
    std::sort(milliseconds.begin() + WARM, milliseconds.end());
    printf(R"({"impl":"qrhi","backend":"vulkan","device":"%s","workload":"%s","median":%.3f,"unit":"ms"})" "\n",
           rhi->driverInfo().deviceName.constData(), workload.constData(), milliseconds[WARM + (RUNS - WARM) / 2]);
    fflush(stdout);
}

// In Qt 6.12, endOffscreenFrame() does not wait for the GPU unless the frame has a readback.
static void timeFrames(const QByteArray &workload, const std::function<void(QRhiCommandBuffer *)> &record) {
    using Clock = std::chrono::steady_clock;
    using Milliseconds = std::chrono::duration<double, std::milli>;
    std::vector<double> cpu, wall;
    for (int run = 0; run < RUNS; run++) {
        const Clock::time_point start = Clock::now();
        submit(record);
        cpu.push_back(Milliseconds(Clock::now() - start).count());
        waitIdle();
        wall.push_back(Milliseconds(Clock::now() - start).count());
    }
    printMedian(workload + ".cpu", cpu);
    printMedian(workload + ".wall", wall);
}

static QRhiShaderStage stage(QRhiShaderStage::Type type, const QString &name) {
    QFile file(name + ".qsb");
    check(file.open(QFile::ReadOnly), "reading a shader");
    return {type, QShader::fromSerialized(file.readAll())};
}

static QRhiBuffer *immutableBuffer(QRhiBuffer::UsageFlags usage, const void *data, quint32 size) {
    QRhiBuffer *buffer = created(rhi->newBuffer(QRhiBuffer::Immutable, usage, size));
    update([&](QRhiResourceUpdateBatch *batch) { batch->uploadStaticBuffer(buffer, data); });
    return buffer;
}

static QRhiTexture *filledTexture(int side, QRhiTexture::Flags flags, char byte) {
    QRhiTexture *texture = created(rhi->newTexture(QRhiTexture::RGBA8, {side, side}, 1, flags));
    const QRhiTextureSubresourceUploadDescription texels(QByteArray(4 * side * side, byte));
    update([&](QRhiResourceUpdateBatch *batch) { batch->uploadTexture(texture, QRhiTextureUploadEntry(0, 0, texels)); });
    return texture;
}

static QRhiTexture *targetTexture(int side) {
    return filledTexture(side, QRhiTexture::RenderTarget | QRhiTexture::UsedAsTransferSource, 0);
}

// Every target has one format, so they all share a render pass.
static QRhiTextureRenderTarget *targetOf(QRhiTexture *texture) {
    QRhiTextureRenderTarget *target = rhi->newTextureRenderTarget({texture});
    static QRhiRenderPassDescriptor *shared = target->newCompatibleRenderPassDescriptor();
    target->setRenderPassDescriptor(shared);
    return created(target);
}

static QRhiSampler *nearestSampler() {
    return created(rhi->newSampler(QRhiSampler::Nearest, QRhiSampler::Nearest, QRhiSampler::None,
                                   QRhiSampler::ClampToEdge, QRhiSampler::ClampToEdge));
}

static QRhiShaderResourceBindings *setOf(std::initializer_list<Binding> bindings) {
    QRhiShaderResourceBindings *set = rhi->newShaderResourceBindings();
    set->setBindings(bindings);
    return created(set);
}

static QByteArray texelsOf(QRhiTexture *texture) {
    QRhiReadbackResult result;
    update([&](QRhiResourceUpdateBatch *batch) { batch->readBackTexture({texture}, &result); });
    check(!result.data.isEmpty(), "a readback");
    return result.data;
}

struct Object {
    int pipeline, material, mesh;
    Matrix transform;
};

struct Mesh {
    QRhiCommandBuffer::VertexInput vertices;
    QRhiBuffer *indices;
};

static std::vector<Object> sceneObjects() {
    const float pixel = 2.0f / SIDE;
    std::vector<Object> objects;
    for (int number = 0; number < OBJECTS; number++) {
        const float x = number % SIDE * pixel - 1;
        const float y = 1 - number / SIDE * pixel;
        objects.push_back({number * PIPELINES / OBJECTS, number * MATERIALS / OBJECTS, number * 7 % MESHES,
                           {pixel, 0, 0, 0, 0, -pixel, 0, 0, 0, 0, 1, 0, x, y, 0, 1}});
    }
    return objects;
}

static void scene(const QByteArray &workload) {
    QRhiTexture *picture = targetTexture(SIDE);
    QRhiTextureRenderTarget *target = targetOf(picture);
    // Vulkan's Y points down.
    const Matrix flip = {1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    QRhiBuffer *camera = immutableBuffer(QRhiBuffer::UniformBuffer, flip.data(), sizeof flip);
    const quint32 stride = rhi->ubufAligned(sizeof(Matrix));
    QRhiBuffer *transforms = created(rhi->newBuffer(QRhiBuffer::Dynamic, QRhiBuffer::UniformBuffer, OBJECTS * stride));
    QRhiSampler *nearest = nearestSampler();

    std::vector<QRhiShaderResourceBindings *> materials;
    for (int number = 0; number < MATERIALS; number++) {
        const float tint[4] = {float(number / 256)};
        materials.push_back(setOf({
            Binding::uniformBuffer(0, Binding::VertexStage, camera),
            Binding::uniformBuffer(1, Binding::FragmentStage, immutableBuffer(QRhiBuffer::UniformBuffer, tint, sizeof tint)),
            Binding::sampledTexture(2, Binding::FragmentStage, filledTexture(4, {}, char(number)), nearest),
            Binding::uniformBufferWithDynamicOffset(3, Binding::VertexStage, transforms, sizeof(Matrix)),
        }));
    }
    std::vector<Mesh> meshes;
    for (int number = 0; number < MESHES; number++) {
        const float id = number;
        const float vertices[] = {0, 0, id, 1.5, 0, id, 0, 1.5, id};
        const quint32 indices[] = {0, 1, 2};
        meshes.push_back({{immutableBuffer(QRhiBuffer::VertexBuffer, vertices, sizeof vertices), 0},
                          immutableBuffer(QRhiBuffer::IndexBuffer, indices, sizeof indices)});
    }
    QRhiVertexInputLayout layout;
    layout.setBindings({{12}});
    layout.setAttributes({{0, 0, QRhiVertexInputAttribute::Float3, 0}});
    std::vector<QRhiGraphicsPipeline *> pipelines;
    for (int number = 0; number < PIPELINES; number++) {
        QRhiGraphicsPipeline *pipeline = rhi->newGraphicsPipeline();
        pipeline->setShaderStages({stage(QRhiShaderStage::Vertex, "scene.vert"),
                                   stage(QRhiShaderStage::Fragment, QString("scene%1.frag").arg(number))});
        pipeline->setVertexInputLayout(layout);
        pipeline->setShaderResourceBindings(materials[0]);
        pipeline->setRenderPassDescriptor(target->renderPassDescriptor());
        pipelines.push_back(created(pipeline));
    }

    const std::vector<Object> objects = sceneObjects();
    timeFrames(workload, [&](QRhiCommandBuffer *commands) {
        char *matrices = transforms->beginFullDynamicBufferUpdateForCurrentFrame();
        for (int number = 0; number < OBJECTS; number++)
            memcpy(matrices + number * stride, &objects[number].transform, sizeof(Matrix));
        transforms->endFullDynamicBufferUpdateForCurrentFrame();

        commands->beginPass(target, Qt::transparent, {1, 0}, nullptr, PASS_FLAGS);
        int pipeline = -1;
        QRhiCommandBuffer::DynamicOffset offset(3, 0);
        for (const Object &object : objects) {
            if (pipeline != object.pipeline) {
                pipeline = object.pipeline;
                commands->setGraphicsPipeline(pipelines[pipeline]);
                commands->setViewport({0, 0, SIDE, SIDE});
            }
            const Mesh &mesh = meshes[object.mesh];
            commands->setShaderResources(materials[object.material], 1, &offset);
            commands->setVertexInput(0, 1, &mesh.vertices, mesh.indices, 0, QRhiCommandBuffer::IndexUInt32);
            commands->drawIndexed(3);
            offset.second += stride;
        }
        commands->endPass();
    });

    const QByteArray pixels = texelsOf(picture);
    for (int number = 0; number < OBJECTS; number++) {
        const Object &object = objects[number];
        const char expected[] = {char(object.material), char(object.material / 256), char(object.mesh), char(object.pipeline)};
        check(memcmp(pixels.constData() + 4 * number, expected, 4) == 0, "the scene");
    }
}

// A texture of a chain, with the ways to draw to it and to sample it.
struct Link {
    QRhiTexture *texture;
    QRhiTextureRenderTarget *target;
    QRhiShaderResourceBindings *set;
};

static void passes() {
    QRhiSampler *nearest = nearestSampler();
    std::vector<Link> chains[CHAINS];
    for (std::vector<Link> &chain : chains) {
        for (int number = 0; number <= CHAIN_LENGTH; number++) {
            QRhiTexture *texture = targetTexture(PASS_SIDE);
            chain.push_back({texture, targetOf(texture), setOf({Binding::sampledTexture(0, Binding::FragmentStage, texture, nearest)})});
        }
    }
    QRhiGraphicsPipeline *pipeline = rhi->newGraphicsPipeline();
    pipeline->setShaderStages({stage(QRhiShaderStage::Vertex, "pass.vert"), stage(QRhiShaderStage::Fragment, "pass.frag")});
    pipeline->setShaderResourceBindings(chains[0][0].set);
    pipeline->setRenderPassDescriptor(chains[0][0].target->renderPassDescriptor());
    created(pipeline);

    timeFrames("passes", [&](QRhiCommandBuffer *commands) {
        for (const std::vector<Link> &chain : chains) {
            for (int number = 1; number <= CHAIN_LENGTH; number++) {
                commands->beginPass(chain[number].target, Qt::transparent, {1, 0}, nullptr, PASS_FLAGS);
                commands->setGraphicsPipeline(pipeline);
                commands->setViewport({0, 0, PASS_SIDE, PASS_SIDE});
                commands->setShaderResources(chain[number - 1].set);
                commands->draw(3);
                commands->endPass();
            }
        }
    });
    for (const std::vector<Link> &chain : chains) {
        const QByteArray texels = texelsOf(chain.back().texture);
        check(texels.count(char(CHAIN_LENGTH)) == texels.size(), "the passes");
    }
}

int main(int argc, char **argv) {
    qputenv("QT_QPA_PLATFORM", "headless");
    QGuiApplication app(argc, argv);
    QVulkanInstance instance;
    instance.setApiVersion({1, 3});
    instance.setExtensions(QRhiVulkanInitParams::preferredInstanceExtensions());
    check(instance.create(), "starting Vulkan");
    QRhiVulkanInitParams parameters;
    parameters.inst = &instance;
    rhi = QRhi::create(QRhi::Vulkan, &parameters);
    check(rhi, "opening a device");
    const auto *handles = static_cast<const QRhiVulkanNativeHandles *>(rhi->nativeHandles());
    waitIdle = [&] { instance.deviceFunctions(handles->dev)->vkQueueWaitIdle(handles->gfxQueue); };

    scene("scene_push");
    scene("scene_uniforms");
    passes();
    // The resources are left to the operating system.
    _Exit(0);
}

#include "moc_headless.cpp"
