package scope

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Metadata comes as protobuf, which costs the API server and the operator far less than JSON.
// client-go's decoder would hold a whole page of it, with all its annotations.

const (
	// envelopePrefix comes before a runtime.Unknown, whose field envelopeContent is the object.
	envelopePrefix  = "k8s\x00"
	envelopeContent = 2
	// The fields of a PartialObjectMetadataList.
	listMetadata, listItem = 1, 2

	lengthDelimited = 2
)

var errNotProtobuf = errors.New("the API server's answer is not the protobuf that was asked for")

// decodeMetadataList is decodeList for protobuf.
func decodeMetadataList(body io.Reader, visit func(client.Object)) (page metav1.ListMeta, err error) {
	if prefix, err := io.ReadAll(io.LimitReader(body, int64(len(envelopePrefix)))); err != nil || string(prefix) != envelopePrefix {
		return page, errors.Join(errNotProtobuf, err)
	}
	var content bytes.Buffer
	member := func(field uint64, r *io.LimitedReader) error {
		content.Reset()
		if _, err := io.CopyN(&content, r, r.N); err != nil {
			return err
		}
		switch field {
		case listMetadata:
			return page.Unmarshal(content.Bytes())
		case listItem:
			object := &metav1.PartialObjectMetadata{}
			if err := object.Unmarshal(content.Bytes()); err != nil {
				return err
			}
			visit(object)
		}
		return nil
	}
	err = eachField(body, func(field uint64, r *io.LimitedReader) error {
		if field != envelopeContent {
			return nil
		}
		return eachField(r, member)
	})
	if err == nil && page.ResourceVersion == "" {
		err = io.ErrUnexpectedEOF
	}
	return page, err
}

// eachField visits the fields of a message that has only strings and messages in it.
func eachField(message io.Reader, visit func(field uint64, content *io.LimitedReader) error) error {
	r := bufio.NewReader(message)
	for {
		tag, err := binary.ReadUvarint(r)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case tag&7 != lengthDelimited:
			return errNotProtobuf
		}
		size, err := binary.ReadUvarint(r)
		if err != nil {
			return err
		}
		content := &io.LimitedReader{R: r, N: int64(size)}
		if err := visit(tag>>3, content); err != nil {
			return err
		}
		if _, err := r.Discard(int(content.N)); err != nil {
			return err
		}
	}
}

// decodeMetadataChange reads one change of a watch, which is framed by its length.
func decodeMetadataChange(body io.Reader) (change, error) {
	var size uint32
	if err := binary.Read(body, binary.BigEndian, &size); err != nil {
		return change{}, err
	}
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, body, int64(size)); err != nil {
		return change{}, err
	}
	var event metav1.WatchEvent
	var envelope runtime.Unknown
	object := &metav1.PartialObjectMetadata{}
	err := event.Unmarshal(frame.Bytes())
	if err == nil {
		err = envelope.Unmarshal(bytes.TrimPrefix(event.Object.Raw, []byte(envelopePrefix)))
	}
	if err == nil {
		err = object.Unmarshal(envelope.Raw)
	}
	return change{apiwatch.EventType(event.Type), object}, err
}
