import QtQuick

// main.cpp puts rhi's item into `slot`: over the blue background, and under the red square.
Rectangle {
    anchors.fill: parent
    color: "blue"

    Item {
        objectName: "slot"
        anchors.fill: parent
    }
    Rectangle {
        x: parent.width * 0.6
        y: parent.height * 0.8
        width: parent.width * 0.1
        height: parent.height * 0.1
        color: "red"
    }
}
