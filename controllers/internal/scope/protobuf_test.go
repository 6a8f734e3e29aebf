package scope

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func asProtobuf(t *testing.T, object runtime.Object) []byte {
	t.Helper()
	encoded, err := runtime.Encode(protobuf.NewSerializer(nil, nil), object)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestAListOfMetadataIsReadWholeOrIsAnError(t *testing.T) {
	want := &metav1.PartialObjectMetadataList{ListMeta: metav1.ListMeta{ResourceVersion: "7", Continue: "next"}, Items: []metav1.PartialObjectMetadata{
		{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{"long": strings.Repeat("x", 5000)}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "b"}},
	}}
	decode := func(body []byte) (_ *metav1.PartialObjectMetadataList, err error) {
		got := &metav1.PartialObjectMetadataList{}
		got.ListMeta, err = decodeMetadataList(bytes.NewReader(body), func(object client.Object) {
			got.Items = append(got.Items, *object.(*metav1.PartialObjectMetadata))
		})
		return got, err
	}
	body := asProtobuf(t, want)
	if got, err := decode(body); err != nil || !cmp.Equal(want, got) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for length := range body {
		if got, err := decode(body[:length]); err == nil && !cmp.Equal(want, got) {
			t.Fatalf("%d of %d bytes give %+v", length, len(body), got)
		}
	}
	if _, err := decode([]byte(`{"items":[]}`)); err == nil {
		t.Error("JSON passes for an empty list")
	}
}

func TestAChangeOfMetadataIsReadWholeOrNotAtAll(t *testing.T) {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "8"}}
	event, err := (&metav1.WatchEvent{Type: "MODIFIED", Object: runtime.RawExtension{Raw: asProtobuf(t, object)}}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	var stream bytes.Buffer
	if _, err := protobuf.LengthDelimitedFramer.NewFrameWriter(&stream).Write(event); err != nil {
		t.Fatal(err)
	}
	for length := range stream.Len() {
		if got, err := decodeMetadataChange(bytes.NewReader(stream.Bytes()[:length])); err == nil || got.Type != "" {
			t.Errorf("%d of %d bytes give %+v", length, stream.Len(), got)
		}
	}
	if got, err := decodeMetadataChange(&stream); err != nil || !cmp.Equal(change{apiwatch.Modified, object}, got) {
		t.Errorf("got %+v, %v", got, err)
	}
}
