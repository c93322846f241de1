// A Qt Quick item that shows the effect, through a texture of Qt's that rhi draws to.
#pragma once
#include "effect.h"

#include <QElapsedTimer>
#include <QOpenGLContext>
#include <QQuickItem>
#include <QQuickWindow>
#include <QSGSimpleTextureNode>
#include <QVulkanInstance>
#include <rhi/qrhi.h>

// It lives on Qt's render thread, and goes with the scene graph.
class BarsNode : public QObject, public QSGSimpleTextureNode {
public:
    // `vulkan` is null on OpenGL, where the node adopts Qt's context.
    BarsNode(QQuickWindow *window, const Device *vulkan) : window(window), vulkan(vulkan) {
        setOwnsTexture(true);
        clock.start();
        connect(window, &QQuickWindow::beforeRendering, this, &BarsNode::render, Qt::DirectConnection);
        if (vulkan) {
            connect(window, &QQuickWindow::afterRenderPassRecording, this, &BarsNode::drawOverlay, Qt::DirectConnection);
            connect(window, &QQuickWindow::afterFrameEnd, this, &BarsNode::submitted, Qt::DirectConnection);
        }
    }

    ~BarsNode() override {
        window->rhi()->makeThreadLocalNativeContextCurrent();
        if (effect)
            effect_free(effect);
        if (adopted)
            device_free(adopted);
    }

    void resize(QSizeF points) {
        const QSize pixels = (points * window->effectiveDevicePixelRatio()).toSize().expandedTo({1, 1});
        if (!target || target->pixelSize() != pixels) {
            target = window->rhi()->newTexture(QRhiTexture::RGBA8, pixels, 1, QRhiTexture::RenderTarget);
            target->create();
            setTexture(window->createTextureFromRhiTexture(target, QQuickWindow::TextureHasAlphaChannel));
        }
        setRect(QRectF({}, points));
    }

private:
    uint64_t vulkanHandle(QSGRendererInterface::Resource resource) const {
        return vulkan ? *static_cast<uint64_t *>(window->rendererInterface()->getResource(window, resource)) : 0;
    }

    static const void *findGlFunction(const char *name) {
        return reinterpret_cast<const void *>(QOpenGLContext::currentContext()->getProcAddress(name));
    }

    void render() {
        window->beginExternalCommands();
        if (!effect) {
            adopted = vulkan ? nullptr : device_adopt_gl(findGlFunction);
            const auto *pass = window->swapChain()->renderPassDescriptor()->nativeHandles();
            const VkRenderPass renderPass = vulkan ? static_cast<const QRhiVulkanRenderPassNativeHandles *>(pass)->renderPass : nullptr;
            effect = effect_new(vulkan ? vulkan : adopted, uint64_t(renderPass));
        }
        const QSize size = target->pixelSize();
        effect_render(effect, target->nativeTexture().object, size.width(), size.height(), clock.elapsed() / 1000.0f,
                      vulkanHandle(QSGRendererInterface::CommandListResource));
        target->setNativeLayout(VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
        window->endExternalCommands();
    }

    void drawOverlay() {
        window->beginExternalCommands();
        const QSize corner = window->swapChain()->currentPixelSize() / 8;
        effect_draw_overlay(effect, vulkanHandle(QSGRendererInterface::CommandListResource), corner.width(), corner.height());
        window->endExternalCommands();
    }

    void submitted() {
        if (effect)
            effect_submitted(effect);
    }

    QQuickWindow *window;
    const Device *vulkan;
    Device *adopted = nullptr;
    Effect *effect = nullptr;
    // The node's texture owns it.
    QRhiTexture *target = nullptr;
    QElapsedTimer clock;
};

class BarsItem : public QQuickItem {
public:
    BarsItem(QQuickItem *parent, const Device *vulkan) : QQuickItem(parent), vulkan(vulkan) {
        setFlag(ItemHasContents);
        connect(window(), &QQuickWindow::frameSwapped, this, &QQuickItem::update, Qt::QueuedConnection);
    }

    // How many scene graphs it has been part of.
    std::atomic<int> nodesMade = 0;

protected:
    QSGNode *updatePaintNode(QSGNode *old, UpdatePaintNodeData *) override {
        auto *node = static_cast<BarsNode *>(old);
        if (!node) {
            node = new BarsNode(window(), vulkan);
            nodesMade++;
        }
        node->resize(parentItem()->size());
        return node;
    }

private:
    const Device *vulkan;
};
